package p2p

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/team"
)

// This file has what a service needs, whose messages come and go at any time.

// EagerLimit is the longest message that need not wait for its receive.
const EagerLimit = eagerLimit

// Post starts a send that nobody waits for. Unless reusable, buf must never change again.
func Post(t *team.Team, buf []byte, to, tag int) (reusable bool) {
	var op operation
	checkOperation(&op, "msg: Send", t, buf, Sending, to, tag)
	e := op.endpoint
	e.lock()
	defer e.unlock()
	_, sent := e.fastPath(&op)
	if !sent {
		e.begin(&Request{operation: op})
		e.ensureProgress()
	}
	return sent
}

// Listen passes each message with a tag to deliver, which may keep it, until ctx is done.
//
// It may be idle for as long as the job runs, so it posts no receive and is no poller: either
// would change how the program's own messages move. Reports do not show it as a wait.
func Listen(ctx context.Context, t *team.Team, tag int, deliver func(from int, message []byte)) {
	var op operation
	checkOperation[byte](&op, "msg: Recv", t, nil, Receiving, AnySource, tag)
	var message []byte
	op.allocate = func(count int) []byte {
		message = make([]byte, count)
		return message
	}
	e, wanted := op.endpoint, op.pattern()
	queued := func() bool { return e.unexpected.oldest(wanted) != nil }
	// Whoever moves a message to the queue, its sender has notified the eventcount.
	arrived := func() (found bool) {
		for moved := true; moved && !found; {
			e.lock()
			found, moved = e.poll(queued)
			e.unlock()
		}
		return found
	}
	// A goroutine that has waited for a lock of ours is made runnable on our P, where another
	// P is slow to find it. With only one P, none ever waits, and a yield would only cost time.
	severalProcs := false
	ready := func() bool {
		found := arrived()
		if !found && severalProcs {
			runtime.Gosched()
		}
		return found
	}
	var spare spareProc
	defer spare.release()
	for park.Until(ctx, diag.ForAnything, e.inbox.Event.Eventcount(), ready, nil) == nil {
		diag.NoteProgress()
		mem.RaceAcquire() // a barrier may have ordered the program's writes before this message
		for more := true; more; more = arrived() {
			e.lock()
			r := e.spareRequest()
			r.operation = op
			e.begin(r)
			status, _ := e.awaitSpare(r, "msg.Recv") // bytes of any length cannot fail
			e.unlock()
			deliver(status.Source, message)
		}
		spare.yield() // to the goroutines that deliver has woken, which a spin would keep waiting
		severalProcs = runtime.GOMAXPROCS(0) > 1
	}
}

// spareProc raises GOMAXPROCS by one for a listener that keeps waiting out the time slices of
// goroutines that compute. It does not do so from the start: with a P idle, every switch
// between goroutines wakes a thread, which takes longer than a message.
type spareProc struct {
	slowYields int // in a row; one may be the system's doing
	held       bool
}

const halfATimeSlice = 5 * time.Millisecond

func (s *spareProc) yield() {
	start := host.Now()
	runtime.Gosched()
	s.slowYields++
	if host.Now()-start < halfATimeSlice {
		s.slowYields = 0
	}
	if s.slowYields == 2 && !s.held {
		s.held = true
		addProcs(1)
	}
}

func (s *spareProc) release() {
	if s.held {
		addProcs(-1)
	}
}

var procs sync.Mutex

func addProcs(n int) {
	procs.Lock()
	defer procs.Unlock()
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + n)
}
