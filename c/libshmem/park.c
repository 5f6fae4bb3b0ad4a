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

bool wake_sleepers(uint32_t *has_waiters, uint32_t *futex) {
    uint32_t seen = __sync_val_compare_and_swap(has_waiters, SLEEPING, 0);
    if (seen != SLEEPING) return seen == 0;
    __atomic_fetch_add(futex, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, futex, FUTEX_WAKE, INT_MAX);
    return true;
}

void wake(struct call call, int pe) {
    if (wake_sleepers(job.peers[pe].has_waiters, job.peers[pe].futex)) return;
    if (this_thread.place == IN_GO) return; // a signal handler leaves it to the sleepers' timer
    enter(call, NULL, NULL);
    go_wake(pe);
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
    bool may_spin = plan->polls == plan->polls_if_alone && awaited <= plan->most_awaited;
    if (may_spin && spin(condition, &time, plan->spin_for)) return true;

    while (time - start < plan->yield_for && time >= __atomic_load_n(job.waits.backoff_until, __ATOMIC_RELAXED)) {
        int64_t began = time;
        sched_yield();
        time = now();
        bool alone = time - began <= plan->turn;
        plan->polls = alone ? plan->polls_if_alone : 0;
        if (time - began >= plan->slow_yield) {
            go_note_slow_yield(began, time, yields);
            yields = 0;
            return condition->holds(condition);
        }
        yields++;
        if (condition->holds(condition)) return true;
        if (alone) continue;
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
