package park

import "sync/atomic"

// An Eventcount wakes the goroutines, in any process, that sleep until memory changes.
//
// A waiter reads the futex word, sets hasWaiters, checks its condition, and sleeps
// only if the futex word is unchanged. A writer writes, and if it finds hasWaiters
// set, clears it, increments the futex word and wakes all. With a full fence between
// each side's store and load, one sees the other: either the waiter sees the new value,
// or the writer sees hasWaiters and changes the futex word after the waiter read it.
// The awaited value is never the futex word, so its width and contents do not matter.
type Eventcount struct {
	hasWaiters, futex *atomic.Uint32

	// lossy is set where writers may skip the fence, as a put does, or not
	// notify at all, as a plain store does. Waiters then wake on a timer too.
	lossy bool
}

// Notify wakes the waiters, if there are any.
func (e Eventcount) Notify() {
	if e.hasWaiters.Load() != 0 {
		notifySlow(e.hasWaiters, e.futex)
	}
}

//go:noinline
func notifySlow(hasWaiters, futex *atomic.Uint32) {
	had := hasWaiters.Swap(0)
	if had != 0 {
		wakeAll(futex)
	}
}

func wakeAll(futex *atomic.Uint32) {
	futex.Add(1)
	futexWake(futex)
}

// EventcountStorage is the shared memory of an eventcount whose writers always fence and notify.
type EventcountStorage struct{ hasWaiters, futex atomic.Uint32 }

// Eventcount returns the eventcount that s holds.
func (s *EventcountStorage) Eventcount() Eventcount {
	return Eventcount{hasWaiters: &s.hasWaiters, futex: &s.futex}
}
