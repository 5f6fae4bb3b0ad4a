package p2p

import (
	"context"
	"time"

	"github.com/goshmem/goshmem/internal/park"
)

// helper is a goroutine that moves transfers on while the program does not. As
// long as the program polls, it only looks in now and then: were it to sleep on the
// bell, every message would cost its sender a system call.
type helper struct {
	polls   int
	helping bool
	summons chan struct{}
	dismiss context.CancelFunc
}

const lookInEvery = time.Millisecond

func (e *endpoint) busy() bool { return !e.closed && (e.unfinished > 0 || len(e.backlog) > 0) }

// summonHelper is called by a goroutine that may be the last to leave work behind.
func (e *endpoint) summonHelper() {
	if e.helping || e.pollers > 0 || !e.busy() {
		return
	}
	if e.summons == nil {
		e.startHelper()
	}
	e.helping = true
	e.summons <- struct{}{}
}

func (e *endpoint) startHelper() {
	var ctx context.Context
	ctx, e.dismiss = context.WithCancel(context.Background())
	e.summons = make(chan struct{}, 1)
	go func() {
		for range e.summons {
			e.help(ctx)
		}
	}()
}

func (e *endpoint) help(ctx context.Context) {
	for seen := -1; ; {
		e.mu.Lock()
		polled := e.polls != seen
		seen = e.polls
		done := !polled && (!e.busy() || e.pollers > 0) // the last poller will summon us again
		e.helping = !done
		e.mu.Unlock()

		switch {
		case done:
			return
		case polled:
			time.Sleep(lookInEvery)
		default:
			step := func() bool {
				e.mu.Lock()
				defer e.unlock()
				return !e.busy() || e.polls != seen || e.progress()
			}
			if !persist(step) {
				_ = park.Until(ctx, e.inbox.Event.Eventcount(), step, nil) // cancelled only once closed
			}
		}
	}
}

// persist tries for as long as a sleeping peer takes to answer. A polite wait would
// let a computing goroutine run first, and a stream would move once a time slice.
func persist(step func() bool) bool {
	const wakingTakes = 150 * time.Microsecond
	for start := time.Now(); time.Since(start) < wakingTakes; {
		if step() {
			return true
		}
	}
	return false
}
