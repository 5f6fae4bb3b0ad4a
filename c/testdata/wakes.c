// Who wakes a barrier's sleepers. A job cannot tell, since they also wake on a timer, so this is linked with step.c and
// park.c alone, and records their system calls.
#include <assert.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "../libshmem/call.h"
#include "../libshmem/step.h"

struct job job;
THREAD_LOCAL __typeof__(this_thread) this_thread;

// The plans are zeros, so a step that would wait returns at once, and nothing calls these.
void prepare_to_enter(struct call call) { abort(); }
void go_wake(int pe) { abort(); }
void go_note_slow_yield(int64_t began, int64_t ended, int64_t yields_before) { abort(); }
void go_note_silent_write(struct plan *plan) { abort(); }

static const uint32_t *woken;

long syscall(long number, ...) {
    va_list arguments;
    va_start(arguments, number);
    assert(number == SYS_futex && !woken);
    woken = va_arg(arguments, uint32_t *);
    int operation = va_arg(arguments, int), sleepers = va_arg(arguments, int);
    va_end(arguments);
    assert(operation == FUTEX_WAKE && sleepers == INT_MAX);
    assert(*woken == 1); // changed first, for a waiter that has yet to sleep
    return 0;
}

enum { TAG = 7, PROFILER = 2 };

// arrive has the second of two members take its first step, whose parity is 1, and returns whether that passed in C.
// *event is the eventcount on which the other would sleep, before and after.
static bool arrive(enum algorithm algorithm, bool is_last, struct eventcount *event) {
    struct flags root = {0}, own = {0}, *members[] = {&root, &own};
    struct partner partner = {.owner = &root, .flag = &root.first[1].flag};
    struct group group = {.algorithm = algorithm, .rank = 1, .own = &own, .members = {members, 2, 2}, .partners[1] = {&partner, 1, 1}};
    if (is_last) {
        root.counters[1] = TAG << COUNT_BITS | 1;
        root.first[1].flag = (uint64_t)TAG << 32 | 1;
    }
    struct eventcount *watched = algorithm == CENTRAL ? &root.event : &own.event;
    *watched = *event;
    woken = NULL;
    uint8_t activity = IDLE;
    bool passed = try_barrier(&(struct steps){&group, &activity}, TAG);
    assert(woken == (watched->futex ? &watched->futex : NULL));
    *event = *watched;
    return passed;
}

int main(void) {
    static uint32_t progressed;
    job.waits.progressed = &progressed;
    for (enum algorithm algorithm = CENTRAL; algorithm <= DISSEMINATION; algorithm++) {
        struct eventcount event = {0, 0};
        assert(arrive(algorithm, true, &event) && event.futex == 0);

        event = (struct eventcount){SLEEPING, 0};
        assert(arrive(algorithm, true, &event) && event.futex == 1 && event.has_waiters == 0);

        // A flag has its waiters whoever is missing, but a counter has none until it is full.
        event = (struct eventcount){SLEEPING, 0};
        assert(!arrive(algorithm, false, &event) && event.futex == (algorithm == DISSEMINATION));

        event = (struct eventcount){SLEEPING | PROFILER, 0};
        assert(!arrive(algorithm, true, &event) && event.futex == 0 && event.has_waiters == (SLEEPING | PROFILER));
    }
}
