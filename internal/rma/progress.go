package rma

import (
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// progress is the state of the progress goroutine, which serves other PEs' operations
// and flushes batches while the program computes.
//
// A goroutine that waits polls the transport itself, which is quicker than being woken.
// While the program does so, the progress goroutine stands by and only looks in now and
// then: were it blocked in the transport, every packet would wake it for nothing.
type progress struct {
	programActive atomic.Bool // the program has polled or sent since the last look
	moves         atomic.Uint32
	handover      chan struct{} // ends the standing by

	// Guarded by Endpoint.mu.
	blocked bool // in Transport.Wait
	moved   bool // a packet has come or gone since waiters were last notified
}

const (
	lookInEvery = 500 * time.Microsecond
	retryEvery  = 50 * time.Microsecond // while the transport has no room, or holds writes back
	idleFor     = time.Hour
)

// Start starts the progress goroutine, if the job has several nodes. Memory that other
// PEs may reach from now on must be exposed first.
func (e *Endpoint) Start() {
	if e.transport != nil {
		e.handover = make(chan struct{}, 1)
		go e.serve()
	}
}

func (e *Endpoint) serve() {
	lookIn := time.NewTimer(lookInEvery)
	for {
		e.mu.Lock()
		standBy := e.programActive.Swap(false)
		e.blocked = false
		workLeft := e.step()
		e.blocked = !standBy
		e.mu.Unlock()

		switch {
		case standBy:
			e.standBy(lookIn)
		case workLeft:
			e.transport.Wait(retryEvery)
		default:
			e.transport.Wait(idleFor)
		}
	}
}

// standBy returns when the program has stopped polling. It takes no lock: if the two
// share a core, the program would poll in vain while this goroutine was preempted.
func (e *Endpoint) standBy(lookIn *time.Timer) {
	for active := true; active; active = e.programActive.Swap(false) {
		lookIn.Reset(lookInEvery)
		select {
		case <-e.handover:
		case <-lookIn.C:
		}
	}
}

// step sends and receives what it can, with e.mu held, and reports whether any sending remains.
func (e *Endpoint) step() (workLeft bool) {
	holding := e.scheduler != nil && e.scheduler.StartDue()
	e.flush()
	e.transport.Poll(e.onPacket)
	e.flush() // the replies
	if e.moved {
		e.moved = false
		e.moves.Add(1)
		mem.FullFence() // between the packet's writes and the look for waiters
		e.changed.Eventcount().Notify()
	}
	return holding || len(e.unsent) > 0
}

// ensureProgress makes sure that the progress goroutine will soon see new work, since
// its author may never call again.
func (e *Endpoint) ensureProgress() {
	if e.blocked {
		e.blocked = false
		e.programActive.Store(true) // more may follow, and is worth batching
		e.transport.Wake()
	}
}

// Poll moves operations on, for a goroutine that waits.
func (e *Endpoint) Poll() {
	if !e.programActive.Load() {
		e.programActive.Store(true)
	}
	if e.mu.TryLock() { // or else the holder is at work, and a later poll will do
		defer e.mu.Unlock() // a fault in a C program's buffer is a panic
		e.step()
	}
}

// Moves changes whenever a packet has come or gone, which tells a waiter that its polls pay.
func (e *Endpoint) Moves() uint32 { return e.moves.Load() }

// StopPolling hands the work back to the progress goroutine, before a waiter sleeps.
func (e *Endpoint) StopPolling() {
	e.programActive.Store(false)
	select {
	case e.handover <- struct{}{}:
	default:
	}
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

// awaitLocked is Await for a condition that e.mu guards. It releases e.mu meanwhile.
func (e *Endpoint) awaitLocked(ready func() bool) {
	if ready() {
		return
	}
	e.flush()
	e.mu.Unlock()
	defer e.mu.Lock()
	e.Await(func() bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		return ready()
	}, func() string { return "a transfer to another node" })
}
