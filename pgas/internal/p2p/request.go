package p2p

import (
	"context"
	"fmt"
	"slices"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/profile"
)

// Request is a send or a receive that can be started any number of times.
type Request struct {
	operation

	// The endpoint's lock guards the rest.
	state     state
	status    Status
	err       error
	link      link[Request]
	order     int       // orders receives across queues
	moved     int       // bytes streamed so far
	handshake handshake // of a send that is being streamed
	follower  *follower // to wake on completion
}

type state int

const (
	inactive state = iota
	posted         // a receive that no message has matched yet
	inProgress
	complete // but not yet seen by a Wait or Test
)

// Start starts an inactive request. Starting an active one panics.
func (r *Request) Start() {
	const call = "msg: Start"
	r.check(call).team.Check(call)
	e := r.endpoint
	e.lock()
	defer e.unlock()
	if r.state != inactive {
		panic(r.describe(call) + ": the request is still active; wait for it first")
	}
	e.begin(r)
	e.ensureProgress()
}

func (r *Request) check(call string) *Request {
	if r == nil || r.endpoint == nil {
		panic(call + ": nil or zero Request")
	}
	return r
}

// Wait blocks until the request is complete or ctx is done.
func (r *Request) Wait(ctx context.Context) (status Status, err error) {
	const kind = "msg.Wait"
	e := r.check("msg: Wait").endpoint
	call := profile.Begin(kind)
	gaveUp := e.await(ctx, r.waitKind(ctx), func() bool {
		status, err = r.status, r.err
		return r.retire()
	}, func() string { return r.describe(kind) }, r)
	if gaveUp != nil {
		status, err = Status{Source: AnySource}, gaveUp
	}
	r.finish(call, status)
	return status, err
}

// waitKind says whether only another PE can end a wait for the request.
func (r *Request) waitKind(ctx context.Context) diag.WaitKind {
	if ctx.Done() == nil && r.pe != AnySource && r.pe != r.team.Job().Rank {
		return diag.ForPeer
	}
	return diag.ForAnything
}

// retire makes a complete request inactive, and reports whether it now is.
func (r *Request) retire() bool {
	if r.state == complete {
		r.state = inactive
	}
	return r.state == inactive
}

// Test reports whether Wait would return at once, and never blocks.
func (r *Request) Test() bool { return r.check("msg: Test").endpoint.test(r.retire) }

// Cancel withdraws a receive that no message has matched, and reports whether it did.
func (r *Request) Cancel() bool {
	e := r.check("msg: Cancel").endpoint
	e.lock()
	defer e.unlock()
	if r.state != posted {
		return false
	}
	e.posted.remove(r)
	r.err = ErrCanceled
	e.finish(r)
	return true
}

// WaitAny waits for one of the active requests, or returns -1 if there is none.
func WaitAny(requests ...*Request) (index int, status Status, err error) {
	const kind = "msg.WaitAny"
	first := slices.IndexFunc(requests, func(r *Request) bool { return r != nil })
	if first < 0 {
		return -1, Status{}, nil
	}
	e := requests[first].check("msg: WaitAny").endpoint
	call, seen := profile.Begin(kind), -1
	_ = e.await(context.Background(), diag.ForAnything, func() bool { // never cancelled
		if seen == e.finished {
			return false // nothing has changed since the last scan
		}
		seen, first = e.finished, -1
		for i, r := range requests {
			if r != nil && r.state == complete {
				index, status, err = i, r.status, r.err
				return r.retire()
			}
			if r != nil && r.state != inactive && first < 0 {
				first = i
			}
		}
		index = -1
		return first < 0
	}, func() string {
		r := requests[first]
		return r.team.WaitLabel(r.describe(kind) + fmt.Sprintf(", among %d", len(requests)))
	}, requests...)
	if index >= 0 {
		requests[index].finish(call, status)
	} else {
		call.Finish()
	}
	return index, status, err
}
