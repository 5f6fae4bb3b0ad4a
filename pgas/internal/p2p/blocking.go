package p2p

import (
	"context"

	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/profile"
)

// runBlocking starts the operation, and blocks until it is complete.
func (op *operation) runBlocking(kind string) (status Status, err error) {
	call, e := profile.Begin(kind), op.endpoint
	e.lock()
	status, done := e.fastPath(op)
	if !done {
		r := e.spareRequest()
		r.operation = *op
		e.begin(r)
		status, err = e.awaitSpare(r, kind)
	}
	e.unlock()
	if call != nil {
		op.finish(call, status)
	}
	return status, err
}

// fastPath sends or receives an eager message without a Request, provided that nothing
// is queued that it could overtake.
func (e *endpoint) fastPath(op *operation) (status Status, done bool) {
	if op.pe == AnySource {
		return status, false
	}
	p := e.peer(op.pe)
	if op.direction == Sending {
		return Status{Count: op.count}, p.unsent.first == nil && p.canSendEagerly(op.buf) && e.sendEagerly(p, op)
	}
	if e.busy() || p.unexpected.first != nil || p.in.channel == nil || op.allocate != nil {
		return status, false
	}
	// The spin holds the lock, but only for a microsecond or two. It does not poll the network.
	c, position := p.in.cellAt(p.in.position), p.in.position
	arrived := c.publishedAt(position) || !p.remote && park.Spin(func() bool { return c.publishedAt(position) })
	if !arrived || c.kind != eagerCell || !op.matches(&c.envelope) || p.types[c.typ].hash != op.typ.Hash || c.count > op.count {
		return status, false
	}
	status = Status{op.team.RankOf(p.pe), c.tag, c.count}
	_, payload := p.in.peek()
	copy(op.buf, payload)
	p.refund(payload)
	p.advance(c)
	return status, true
}

// awaitSpare waits for a request from spareRequest, and recycles it.
func (e *endpoint) awaitSpare(r *Request, kind string) (Status, error) {
	_ = e.awaitLocked(context.Background(), r.waitKind(context.Background()), r.retire, func() string { return r.describe(kind) }, r) // never cancelled
	r.buf, r.allocate, e.spare = nil, nil, append(e.spare, r)
	return r.status, r.err
}

func (e *endpoint) spareRequest() (r *Request) {
	last := len(e.spare) - 1
	if last < 0 {
		return new(Request)
	}
	r, e.spare = e.spare[last], e.spare[:last]
	return r
}
