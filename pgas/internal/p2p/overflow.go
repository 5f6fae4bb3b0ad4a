package p2p

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
)

// A ring is much smaller than a sender's credit, and its receiver may be in a barrier,
// or may never have called package msg. So each PE parks a goroutine on its inbox's
// overflow flag. A sender whose ring is full sets that flag, and the goroutine moves
// the ring's messages to the unexpected queue. Until then it costs no CPU time.

func (e *endpoint) startOverflowHandler() {
	ctx, cancel := context.WithCancel(context.Background())
	var handler sync.WaitGroup
	if e.job.Size > 1 { // a PE that sends to itself empties the ring as it waits
		handler.Go(func() { e.handleOverflows(ctx) })
	}
	e.stopOverflowHandler = func() {
		cancel()
		handler.Wait()
	}
}

// reportOverflow tells a peer that our ring is full, once for each limit that it has set.
func (e *endpoint) reportOverflow(p *peer) {
	if p.overflowedAt == p.out.limit {
		return
	}
	p.overflowedAt = p.out.limit
	inbox := e.job.Area.Inbox(p.pe)
	var set atomic.Bool
	set.Store(true)
	p.rma.Put(rma.Ordered(p.pe, mem.Bytes(mem.One(&inbox.Overflow))), mem.Bytes(mem.One(&set)))
	mem.FullFence() // between the flag and the look for waiters
	p.rma.Notify(p.pe, inbox.OverflowEvent.Eventcount())
}

func (e *endpoint) handleOverflows(ctx context.Context) {
	for ctx.Err() == nil && park.Park(ctx, e.inbox.OverflowEvent.Eventcount(), e.inbox.Overflow.Load) == nil {
		// The flag is cleared first, so a later report is not lost. After two passes each
		// ring has been drained or has a new limit, at which its sender reports again.
		e.inbox.Overflow.Store(false)
		for range 2 {
			all := e.drainIdleRings()
			if all {
				break
			}
			time.Sleep(checkInterval)
		}
	}
}

// drainIdleRings drains the rings that have not freed space since the last call,
// and reports whether that was all of them. The program is reading the others, and
// saves a copy by taking its messages straight from the ring.
func (e *endpoint) drainIdleRings() (all bool) {
	e.lock()
	defer e.unlock()
	e.accept()
	all = true
	for _, p := range e.senders {
		if p.in.reported == p.lastReported {
			for end := p.in.position + ringSize; p.in.position < end && p.in.ready(); {
				e.drain(p)
			}
		} else {
			all = false
		}
		p.lastReported = p.in.reported
	}
	e.ensureProgress()
	return all
}
