// The C half of package park: waking, and the start of a wait.
#pragma once

#include "job.h"

// wake_sleepers is the writer's half of park.Eventcount. It returns false, having done nothing, if the profiler has set
// bits of has_waiters, which only Go serves.
COLD bool wake_sleepers(uint32_t *has_waiters, uint32_t *futex);
COLD void wake(struct call call, int pe);

// notify follows a write to a PE on this node. After a plain store the processor may look too soon, which is why
// sleepers also keep a timer.
INLINE void notify(struct call call, int pe) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (!LIKELY(__atomic_load_n(job.peers[pe].has_waiters, __ATOMIC_SEQ_CST) == 0)) wake(call, pe);
}

// relax follows each poll that fails. Without it the processor has many loads of the word in flight when that
// changes, and must undo them all.
INLINE void relax(void) {
#if defined __x86_64__
    __builtin_ia32_pause();
#elif defined __aarch64__
    __asm__ volatile("isb"); // yield does nothing on most cores
#endif
}

// The calling thread's plans. They start as zeros, which leave all to Go, and Go renews one whenever it takes over.
extern THREAD_LOCAL struct plan wait_plan, step_plan;

// follow_plan comes after the plan's polls, and after enter. It returns true if the condition, which so many PEs have
// yet to act on, has come to hold. Otherwise the caller must go on in Go.
bool follow_plan(struct plan *plan, struct condition *condition, int awaited);

INLINE void note_progress(void) { // diag.NoteProgress
    if (!LIKELY(__atomic_load_n(job.waits.progressed, __ATOMIC_RELAXED)))
        __atomic_store_n(job.waits.progressed, 1, __ATOMIC_RELAXED);
}
