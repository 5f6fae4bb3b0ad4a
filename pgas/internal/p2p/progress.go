package p2p

import (
	"context"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/park"
)

// progressGoroutine advances transfers while the program does not. As long as the program
// polls, it only checks on a timer: if it waited on the eventcount, every message would
// cost its sender a futex wake.
type progressGoroutine struct {
	polls   int // by the program, so far
	running bool
	resume  chan struct{}
	stop    context.CancelFunc
}

const checkInterval = time.Millisecond

func (e *endpoint) busy() bool { return !e.closed && (e.unfinished > 0 || len(e.backlog) > 0) }

// ensureProgress resumes the progress goroutine if transfers are left with no poller.
func (e *endpoint) ensureProgress() {
	if e.running || e.pollers > 0 || !e.busy() {
		return
	}
	if e.resume == nil {
		var ctx context.Context
		ctx, e.stop = context.WithCancel(context.Background())
		e.resume = make(chan struct{}, 1)
		go func() {
			diag.AddHelpers(1)
			defer diag.AddHelpers(-1)
			for range e.resume {
				e.runProgress(ctx)
			}
		}()
	}
	e.running = true
	e.resume <- struct{}{}
}

func (e *endpoint) runProgress(ctx context.Context) {
	for seen := -1; ; {
		e.mu.Lock()
		polled := e.polls != seen
		seen = e.polls
		done := !polled && (!e.busy() || e.pollers > 0) // the last poller to leave will resume us
		e.running = !done
		e.mu.Unlock()

		switch {
		case done:
			return
		case polled:
			time.Sleep(checkInterval)
		default:
			step := func() bool {
				e.mu.Lock()
				defer e.unlock()
				return !e.busy() || e.polls != seen || e.progress()
			}
			ended := !e.job.RMA.Distributed() && busyPoll(step) // or else Until does so, and polls the network
			if !ended {
				// As a helper it would nap, and keep the P from the program.
				diag.AddHelpers(-1)
				_ = park.Until(ctx, diag.ForAnything, e.inbox.Event.Eventcount(), step, nil) // cancelled only once closed
				diag.AddHelpers(1)
			}
		}
	}
}

// busyPoll repeats step for as long as a parked peer takes to answer. It does not yield: with
// GOMAXPROCS=1, yielding to a CPU-bound goroutine stalls the transfer for a time slice.
func busyPoll(step func() bool) (ended bool) {
	const wakeLatency = 150 * time.Microsecond
	for start := time.Now(); !ended && time.Since(start) < wakeLatency; {
		ended = step()
	}
	return ended
}
