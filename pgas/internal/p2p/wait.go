package p2p

import (
	"context"
	"slices"
	"sync"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/park"
)

// Waits follow the leader/followers pattern. A few goroutines poll the rings, and every
// message wakes them all. The rest park until a request of their own completes, or
// until a poller leaves. So a message costs the same however many goroutines wait.

// maxPollers is as many waits as the stall report lists for a PE.
const maxPollers = diag.ListedWaits

// follower is a parked goroutine. It is in the endpoint's queue until it is woken.
type follower struct {
	link  link[follower]
	woken chan struct{}
}

var spareFollowers = sync.Pool{New: func() any { return &follower{woken: make(chan struct{}, 1)} }}

// await blocks until the condition holds. It runs under the lock, and may turn true
// only when one of the requests, which may be nil, completes.
func (e *endpoint) await(ctx context.Context, kind diag.WaitKind, condition func() bool, describe func() string, requests ...*Request) error {
	e.lock()
	err := e.awaitLocked(ctx, kind, condition, describe, requests...)
	e.unlock()
	return err
}

func (e *endpoint) awaitLocked(ctx context.Context, kind diag.WaitKind, condition func() bool, describe func() string, requests ...*Request) (err error) {
	holds, _ := e.poll(condition)
	waited := !holds
	for !holds && err == nil {
		// A request has room for one follower, so a second goroutine that waits for it polls.
		if e.pollers < maxPollers || slices.ContainsFunc(requests, (*Request).isFollowed) {
			holds, err = e.lead(ctx, kind, condition, describe)
		} else {
			err = e.follow(ctx, requests)
			holds = err == nil && condition()
		}
	}
	if waited && holds {
		diag.NoteProgress()
	}
	// Promote a follower to poller. The progress goroutine would serve the followers too, but
	// more slowly, and with no line in the stall report.
	if next := e.followers.first; waited && next != nil && e.pollers < maxPollers {
		e.wake(next.item)
	}
	e.ensureProgress()
	return err
}

// lead polls, without the lock in between, until the condition holds or ctx is done.
func (e *endpoint) lead(ctx context.Context, kind diag.WaitKind, condition func() bool, describe func() string) (holds bool, err error) {
	e.pollers++
	for !holds && err == nil {
		e.unlock()
		err = ctx.Err()
		if err == nil {
			err = park.Until(ctx, kind, e.inbox.Event.Eventcount(), func() (moved bool) {
				e.lock()
				holds, moved = e.poll(condition)
				e.unlock()
				return holds || moved // after any progress the wait starts afresh, spinning
			}, describe)
		}
		e.lock()
	}
	e.pollers--
	return holds, err
}

// follow parks, without the lock, until it is woken or ctx is done.
func (e *endpoint) follow(ctx context.Context, requests []*Request) (err error) {
	f := spareFollowers.Get().(*follower)
	e.followers.push(&f.link, f)
	setFollower(requests, f)
	e.unlock()
	select {
	case <-f.woken:
		e.lock()
	case <-ctx.Done():
		err = ctx.Err()
		e.lock()
		e.wake(f) // leaves the queue, unless another goroutine has just woken us
		<-f.woken
	}
	setFollower(requests, nil)
	spareFollowers.Put(f)
	return err
}

// wake does nothing to a follower that has been woken already.
func (e *endpoint) wake(f *follower) {
	if f.link.item != nil {
		e.followers.remove(&f.link)
		f.woken <- struct{}{}
	}
}

func (r *Request) isFollowed() bool { return r != nil && r.follower != nil }

func setFollower(requests []*Request, f *follower) {
	for _, r := range requests {
		if r != nil {
			r.follower = f
		}
	}
}
