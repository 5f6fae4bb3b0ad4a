package park

import (
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
)

// An Eventcount wakes the goroutines, in any process, that sleep until memory changes.
//
// A waiter reads the futex word, sets hasWaiters, checks its condition, and sleeps
// only if the futex word is unchanged. A writer writes, and if it finds hasWaiters
// set, clears it, increments the futex word and wakes all. With a full fence between
// each side's store and load, one sees the other: either the waiter sees the new value,
// or the writer sees hasWaiters and changes the futex word after the waiter read it.
// The awaited value is never the futex word, so its width and contents do not matter.
//
// All this concerns one bit of hasWaiters, sleeping. The others serve [UntilWritten].
type Eventcount struct {
	hasWaiters, futex *atomic.Uint32

	// lossy is set where writers may skip the fence, as a put does, or not
	// notify at all, as a plain store does. Waiters then wake on a timer too.
	lossy bool
}

// The parts of hasWaiters.
const (
	sleeping   = 1 << 0                   // a waiter may sleep on the futex word
	asksWriter = 1 << 1                   // a waiter wants writers to sign
	signature  = 0xffff << signatureShift // the writer's rank plus 1; or 0 for none, or all ones for several

	signatureShift = 16
)

// Notify wakes the waiters, if there are any.
func (e Eventcount) Notify() {
	if e.hasWaiters.Load() != 0 {
		notifySlow(e.hasWaiters, e.futex)
	}
}

//go:noinline
func notifySlow(hasWaiters, futex *atomic.Uint32) {
	EventcountAt(hasWaiters, futex).NotifyFor(diag.Rank())
}

// NotifyFor is Notify on behalf of the PE that wrote.
func (e Eventcount) NotifyFor(writer int) {
	for {
		old := e.hasWaiters.Load()
		signed := sign(old&^sleeping, writer)
		if signed == old {
			return
		}
		swapped := e.hasWaiters.CompareAndSwap(old, signed)
		if swapped {
			if old&sleeping != 0 {
				wakeAll(e.futex)
			}
			return
		}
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

// EventcountAt returns the eventcount that is made of two words.
func EventcountAt(hasWaiters, futex *atomic.Uint32) Eventcount {
	return Eventcount{hasWaiters: hasWaiters, futex: futex}
}

// Words is the inverse of EventcountAt. The futex word lies after the other.
func (e Eventcount) Words() (hasWaiters, futex *atomic.Uint32) { return e.hasWaiters, e.futex }

// ParkUnless sleeps once, until a notification or the timeout, unless ready returns true.
func (e Eventcount) ParkUnless(ready func() bool, timeout time.Duration) {
	seen, isReady := e.prepareWait(ready)
	if !isReady {
		futexWait(e.futex, seen, 0, timeout)
	}
}

// A put has no fence, so it can miss hasWaiters while its data is in the store buffer.
// Polling this much longer leaves the timer little to catch.
const storeBufferLag = 300 * time.Nanosecond

// prepareWait is all that a waiter does before it sleeps. Unless isReady, it may sleep while the futex word is seen.
func (e Eventcount) prepareWait(ready func() bool) (seen uint32, isReady bool) {
	seen = e.futex.Load()
	e.hasWaiters.Or(sleeping)
	mem.FullFence() // ready may use plain loads
	return seen, ready() || e.lossy && spin(host.Now(), storeBufferLag, ready)
}
