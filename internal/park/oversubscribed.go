package park

import (
	"context"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
)

// This file is the middle phase of a wait in an oversubscribed job, where PEs share cores.
//
// The kernel runs threads that yield round-robin. That is best for a collective, in which
// every PE has work in every turn. But where one PE acts at a time, as in a ring or at a
// lock, half of the others would run before it. So a waiter that has had a few turns for
// nothing leaves the run queue. Only turns that ran another thread count: a waiter that is
// alone keeps its core awake, since waking an idle core costs several context switches.
//
// It leaves by a nap: a futex wait that keeps the P, Go's licence to run goroutines. A parked
// thread loses its P, and on waking also wakes the runtime's sysmon thread, which then runs
// some sixty times in two milliseconds. That makes the other PEs' waits long enough to park
// too, and the job would stay slow. Naps go on for longer than such a wave takes.
//
// But while a nap keeps the only P, Go runs no other goroutine, and polls sockets and pipes
// only every 10 ms. So a program that has started goroutines takes no naps.

const (
	uselessTurns = 3

	// After a write that came with no notification, waits take no naps for this long.
	expectSilentWritesFor = 100 * time.Millisecond
)

// shareCore yields and naps in turn. It reports whether ready came to hold before it was time to park.
func shareCore(ctx context.Context, kind diag.WaitKind, start time.Duration, event Eventcount, ready func() bool) bool {
	if kind == diag.InCollective {
		if process.Shared.backoff.mayYield(start) {
			process.balancer.balance(start, &process.Shared.loads)
		}
		if yield(start, unlimited, ready) {
			return true
		}
	}
	for mayNap(start, event) {
		if yield(start, uselessTurns, ready) {
			return true
		}
		gosched() // between naps, the PE's other goroutines and its timers run
		if host.Now()-start >= process.napFor || ctx.Err() != nil {
			return false
		}
		if !foreignThreads && diag.ProgramHasGoroutines() { // a C program has Ps to spare
			break
		}
		if mayNap(start, event) && nap(event, ready) {
			return true
		}
	}
	return yield(start, unlimited, ready)
}

// mayNap reports whether a notification can be expected, and no other waiter needs the P.
func mayNap(start time.Duration, event Eventcount) bool {
	return event.futex != &process.silent.futex && int64(start) >= process.silentUntil.Load() && process.waiters.Load() == 1
}

// nap is one round of the waiter's half of the Eventcount protocol. It reports whether ready holds.
func nap(event Eventcount, ready func() bool) bool {
	seen, isReady := event.prepareWait(ready)
	if isReady {
		return true
	}
	futexWaitKeepingP(event.futex, seen, process.minSleep)
	if !ready() {
		return false
	}
	notified := event.futex.Load() != seen || event.hasWaiters.Load()&sleeping == 0
	if !notified {
		NoteSilentWrite()
	}
	return true
}

// NoteSilentWrite follows a nap whose condition came to hold with no notification.
func NoteSilentWrite() { process.silentUntil.Store(int64(host.Now() + expectSilentWritesFor)) }

// SpinForOtherCores is Spin for an oversubscribed job, and a condition that so many PEs have
// yet to act on. If they may all be running now, it polls for as long as a yield would take.
func SpinForOtherCores(pes int, ready func() bool) bool {
	return process.fewToACore && pes < process.Cores && spin(host.Now(), contextSwitch, ready)
}
