// Most waits are short, and entering Go costs them more than the call: it wakes the runtime's monitor thread, which
// then interrupts the PE some sixty times. So C spins, yields and naps by itself. It decides nothing: how long to do
// each is in a park.Plan, and what a policy must know is passed to Go.
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "call.h"
#include "park.h"

THREAD_LOCAL struct plan wait_plan, step_plan;

// This is the writer's half of park.Eventcount. Any other bit of has_waiters is the profiler's.
void wake(struct call call, int pe) {
    const struct peer *peer = &job.peers[pe];
    uint32_t seen = __sync_val_compare_and_swap(peer->has_waiters, SLEEPING, 0);
    if (seen == SLEEPING) {
        __atomic_fetch_add(peer->futex, 1, __ATOMIC_SEQ_CST);
        syscall(SYS_futex, peer->futex, FUTEX_WAKE, INT_MAX);
    } else if (seen && this_thread.place != IN_GO) { // a signal handler leaves it to the sleepers' timer
        enter(call, NULL, NULL);
        go_wake(pe);
    }
}

enum { SECOND = 1000000000 };

int64_t monotonic_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static int64_t now(void) { return monotonic_time() + job.waits.clock_offset; }

// spin polls from *time on, and advances that.
static bool spin(struct condition *condition, int64_t *time, int64_t length) {
    for (int64_t end = *time + length; *time < end; *time = now()) {
        for (int polls = 0; polls < 8; polls++) {
            if (condition->holds(condition)) return true;
            relax();
        }
    }
    return false;
}

// This is the waiter's half of park.Eventcount, for a condition on the PE's own memory.
static bool nap(struct plan *plan, struct condition *condition, int64_t time) {
    const struct peer *own = &job.peers[job.me];
    uint32_t seen = __atomic_load_n(own->futex, __ATOMIC_SEQ_CST);
    __atomic_fetch_or(own->has_waiters, SLEEPING, __ATOMIC_SEQ_CST);
    __atomic_thread_fence(__ATOMIC_SEQ_CST); // the condition's loads only acquire
    if (spin(condition, &time, plan->spin_before_nap)) return true;
    syscall(SYS_futex, own->futex, FUTEX_WAIT, seen, &(struct timespec){plan->nap_for / SECOND, plan->nap_for % SECOND});
    if (!condition->holds(condition)) return false;
    if (__atomic_load_n(own->futex, __ATOMIC_SEQ_CST) == seen && __atomic_load_n(own->has_waiters, __ATOMIC_SEQ_CST) & SLEEPING)
        go_note_silent_write(plan);
    return true;
}

static bool is_current(const struct plan *plan, int64_t time) {
    if (time < plan->expires) return true;
    return plan->load && __atomic_load_n(plan->load, __ATOMIC_RELAXED) <= plan->share &&
           __atomic_load_n(plan->counted_on, __ATOMIC_RELAXED) == plan->core && sched_getcpu() == plan->core;
}

bool follow_plan(struct plan *plan, struct condition *condition, int awaited) {
    static THREAD_LOCAL int64_t yields; // that Go has not been told of
    if (plan->expires == 0) return false;
    int64_t start = now(), time = start, turns = 0;
    if (!is_current(plan, start)) return false;
    if (awaited <= plan->most_awaited && spin(condition, &time, plan->spin_for)) return true;

    while (time - start < plan->yield_for && time >= __atomic_load_n(job.waits.backoff_until, __ATOMIC_RELAXED)) {
        int64_t began = time;
        sched_yield();
        time = now();
        if (time - began >= plan->long_yield) {
            go_note_long_yield(began, time, yields, plan, plan == &step_plan);
            yields = 0;
            return condition->holds(condition);
        }
        yields++;
        if (condition->holds(condition)) return true;
        if (time - began <= plan->turn) continue;
        if (spin(condition, &time, plan->spin_after_turn)) return true;
        turns++;
        if (turns == plan->turns) {
            if (nap(plan, condition, time)) return true;
            time = now();
            turns = 0;
        }
    }
    return false;
}
