package rma

import (
	"container/list"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
)

// progress is the state of the progress goroutine, which serves other PEs' operations
// and flushes batches while the program computes.
//
// A goroutine that waits polls the transport itself, which is quicker than being woken.
// While the program does so, the progress goroutine stands by and only looks in now and
// then: were it blocked in the transport, every packet would wake it for nothing.
type progress struct {
	programActive atomic.Bool // the program has polled or sent since the last look
	unattended    atomic.Bool // a waiter has stopped polling, and none has polled since
	moves         atomic.Uint32
	handover      chan struct{} // ends the standing by
	lease         lease

	// Guarded by Endpoint.mu.
	blocked bool // in Transport.Wait
	moved   bool // a packet has come or gone since waiters were last notified

	freePlaces int       // for pollers: see wait.go
	sleepers   list.List // of the waiters that found none
}

const (
	// Each look takes the core from the program, but the longer the period, the longer other PEs
	// wait once the program has turned to computing. So it grows with the time spent standing by,
	// until a lease takes its place.
	minLookIn = 500 * time.Microsecond
	maxLookIn = 2 * time.Millisecond

	retryEvery = 50 * time.Microsecond // while the transport has no room, or holds writes back
	maxPollers = 4
	idleFor    = time.Hour
)

// Start starts the progress goroutine, if the job has several nodes. Memory that other
// PEs may reach from now on must be exposed first.
func (e *Endpoint) Start() {
	if e.transport != nil {
		e.handover = make(chan struct{}, 1)
		e.freePlaces = min(max(runtime.GOMAXPROCS(0)-1, 1), maxPollers) // one P is the progress goroutine's
		e.lease.alarm = newAlarm()
		go e.serve()
	}
}

func (e *Endpoint) serve() {
	lookIn := time.NewTimer(minLookIn)
	for {
		e.mu.Lock()
		standBy := e.programActive.Swap(false)
		e.blocked = false
		if !standBy {
			e.stream.close()
		}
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
	for active, period := true, minLookIn; active; active = e.programActive.Swap(false) {
		if period == maxLookIn && e.lease.alarm != nil && e.lease.wanted.Swap(false) {
			e.lease.sleepOut(leaseFor, &e.unattended)
			period = minLookIn
			continue
		}
		lookIn.Reset(period)
		select {
		case <-e.handover:
		case <-lookIn.C:
		}
		period = min(period+period/8, maxLookIn)
	}
}

// step sends and receives what it can, with e.mu held, and reports whether any sending remains.
func (e *Endpoint) step() (workLeft bool) {
	e.takeStream()
	holding := e.scheduler != nil && e.scheduler.StartDue()
	e.flush()
	e.transport.Poll(e.onPacket)
	e.flush() // the replies
	if len(e.conditions) > 0 {
		e.checkConditions()
	}
	if e.moved {
		e.moved = false
		e.moves.Add(1)
		mem.FullFence() // between the packet's writes and the look for waiters
		e.changed.Eventcount().Notify()
	}
	from, to := e.stream.untaken()
	return holding || len(e.unsent) > 0 || from < to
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
	if e.unattended.Load() {
		e.unattended.Store(false)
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
	e.unattended.Store(true)
	e.programActive.Store(false)
	e.lease.end()
	select {
	case e.handover <- struct{}{}:
	default:
	}
}
