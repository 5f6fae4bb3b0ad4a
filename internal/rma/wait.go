package rma

import (
	"container/list"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/profile"
)

// This file blocks a goroutine until its own operations have got far enough.
//
// A few waiters poll the transport, no more than the PE has cores. The others sleep until
// they are released, each by the event that it waits for, or until a poller leaves its place
// to one of them. So no packet wakes more than those few in vain, however many wait.

// waiter is a goroutine that waits for some events.
type waiter struct {
	pending int           // how many; guarded by Endpoint.mu
	asleep  *list.Element // its place among the sleepers, if any; likewise
	polls   bool          // it has a poller's place; likewise
	done    atomic.Bool
	wake    chan struct{}
	isDone  func() bool // done.Load, bound once
	buffer  []byte
}

var waiters = sync.Pool{New: func() any {
	w := &waiter{wake: make(chan struct{}, 1)}
	w.isDone = w.done.Load
	return w
}}

func newWaiter() *waiter { return waiters.Get().(*waiter) }

func (w *waiter) free() {
	if w.pending == 0 { // or else its goroutine is panicking, and a reply may yet come
		waiters.Put(w)
	}
}

// bounce returns a buffer for a reply. Another goroutine may take the reply, so the caller's
// own buffer would have to be in the Go heap, and that would cost callers whose target is local too.
func (w *waiter) bounce(size int) []byte {
	w.buffer = slices.Grow(w.buffer[:0], max(size, wordSize))
	return w.buffer[:size]
}

// release tells a waiter of one of its events, with e.mu held. No flush may call it, since
// await flushes between its look at pending and its sleep.
func (e *Endpoint) release(w *waiter) {
	w.pending--
	switch {
	case w.pending > 0:
	case w.asleep != nil:
		e.awaken(w)
	default:
		w.done.Store(true)
		e.moved = true // a poller may have parked
	}
}

func (e *Endpoint) awaken(w *waiter) {
	e.sleepers.Remove(w.asleep)
	w.asleep = nil
	w.wake <- struct{}{} // there is room, since each sleep takes one
}

// await blocks until a waiter has had all its events. It releases e.mu meanwhile.
func (e *Endpoint) await(w *waiter) {
	if w.pending == 0 {
		return
	}
	w.done.Store(false)
	e.flush()
	if e.freePlaces > 0 {
		e.freePlaces--
		w.polls = true
	} else {
		w.asleep = e.sleepers.PushBack(w)
	}
	sleeps := !w.polls
	e.mu.Unlock()
	defer e.endWait(w)
	defer profile.BeginNetworkWait().Finish()
	if !sleeps || e.sleep(w) {
		park.Wait(diag.ForAnything, e.changed.Eventcount(), w.isDone, describeTransfer)
	}
}

// sleep returns when the waiter is released or else, as it reports, has been left a poller's place.
func (e *Endpoint) sleep(w *waiter) (polls bool) {
	if e.unattended.Load() {
		e.StopPolling() // the pollers have parked, so the progress goroutine must not stand by for us
	}
	<-w.wake
	return w.polls // written before the send, and by nobody else since
}

// endWait takes e.mu again, and leaves a poller's place to the longest sleeper.
func (e *Endpoint) endWait(w *waiter) {
	e.lock()
	if !w.polls {
		return
	}
	w.polls = false
	if first := e.sleepers.Front(); first != nil {
		next := first.Value.(*waiter)
		next.polls = true
		e.awaken(next)
	} else {
		e.freePlaces++
	}
}

func describeTransfer() string { return "a transfer to another node" }

// A counter counts operations that finish in the order in which they started.
type counter struct {
	started, finished int
	goals             queue[goal]
}

type goal struct {
	finished int
	waiter   *waiter
}

func (c *counter) pending() int { return c.started - c.finished }

// enlist has a waiter wait for the operations that have started so far.
func (c *counter) enlist(w *waiter) {
	if c.pending() > 0 {
		w.pending++
		c.goals.push(goal{c.started, w})
	}
}

func (e *Endpoint) finish(c *counter) {
	c.finished++
	for c.goals.len() > 0 && c.goals.front().finished <= c.finished {
		e.release(c.goals.pop().waiter)
	}
}

// awaitCount blocks until the operations that have started are finished.
func (e *Endpoint) awaitCount(c *counter) {
	if c.pending() > 0 {
		w := newWaiter()
		defer w.free()
		c.enlist(w)
		e.await(w)
	}
}

// condition is a wait for a state, which every step checks. So there must be few.
type condition struct {
	holds  func() bool
	waiter *waiter
}

// awaitCondition returns with e.mu held, at a moment when the condition holds.
func (e *Endpoint) awaitCondition(holds func() bool) {
	w := newWaiter()
	defer w.free()
	for e.flush(); !holds(); e.flush() {
		w.pending, e.conditions = 1, append(e.conditions, condition{holds, w})
		e.await(w)
	}
}

func (e *Endpoint) checkConditions() {
	e.conditions = slices.DeleteFunc(e.conditions, func(c condition) bool {
		holds := c.holds()
		if holds {
			e.release(c.waiter)
		}
		return holds
	})
}

// Await blocks until ready returns true, which only a write from another node to this
// PE can bring about. The writer needs no Notify, only a Flush.
func (e *Endpoint) Await(ready func() bool, describe func() string) {
	park.Wait(diag.ForAnything, e.changed.Eventcount(), ready, describe)
}

// AwaitCollective is Await for a write that another member makes in a collective call.
func (e *Endpoint) AwaitCollective(ready func() bool, describe func() string) {
	park.Wait(diag.InCollective, e.changed.Eventcount(), ready, describe)
}
