// Calls into Go, and the failure of a call.
#pragma once

#include "job.h"
#include "thread.h"

COLD void prepare_to_enter(struct call call);

// The fences are for signal handlers, which look at place.
INLINE char enter_go(struct call call, describer *describe, const void *request) {
    if (!LIKELY(this_thread.place == OUTSIDE_GO)) prepare_to_enter(call);
    this_thread.call = call;
    this_thread.describe = describe;
    this_thread.request = request;
    this_thread.place = IN_GO;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return 0;
}

INLINE void leave_go(const char *entered) {
    (void)entered;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    this_thread.place = OUTSIDE_GO;
}

// enter precedes every call into Go, and lasts to the end of its block. Two cannot nest.
#define enter(...) __attribute__((cleanup(leave_go), unused)) const char entered = enter_go(__VA_ARGS__)

// Programs end from signal handlers, on a time-out for instance. The signal may have interrupted Go, which a thread
// cannot enter twice, so then run_outside_go has a new thread call the function.
void run_outside_go(void *(*function)(void *), void *argument);

_Noreturn void skip_exit_handler(void); // for one that cannot go on

COLD _Noreturn __attribute__((format(printf, 2, 3))) void fail(struct call call, const char *format, ...);
COLD _Noreturn void fail_uninitialised(struct call call);

INLINE void require_job(struct call call) {
    if (!LIKELY(job.pes)) fail_uninitialised(call);
}

// is_abandoning is true in the exit handlers and destructors of a PE that no other will meet again: see exit.c.
INLINE bool is_abandoning(void) { return !LIKELY(!this_thread.abandoning); }

// They may also run after shmem_finalize, or in a child of fork. What they would release is then left alone.
INLINE bool is_past_cleanup(void) { return is_abandoning() || job.forked || (job.exiting && !job.pes); }
