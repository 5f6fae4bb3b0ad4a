package p2p

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/team"
)

// plan is a send or a receive whose arguments have been checked.
type plan struct {
	endpoint  *endpoint
	team      *team.Team
	direction Direction
	pe, tag   int // the peer's world rank; in a receive, either may be a wildcard
	typ       *handle.Type
	buf       []byte
	count     int
}

// Direction tells a send from a receive.
type Direction bool

// The two directions.
const Sending, Receiving Direction = true, false

var lastType atomic.Pointer[handle.Type]

// draw fills in a plan, or panics in the name of call.
func draw[T any](p *plan, call string, t *team.Team, buf []T, d Direction, rank, tag int) {
	core := t.Check(call)
	pe := core.WorldRank(rank)
	if d == Receiving && rank == AnySource {
		pe = AnySource
	} else if pe < 0 {
		panic(fmt.Sprintf("%s: no rank %d in a team of %d", call, rank, core.Size()))
	}
	if tag < 0 && (d == Sending || tag != AnyTag) {
		panic(fmt.Sprintf("%s: tag %d is negative", call, tag))
	}
	typ := lastType.Load()
	if !handle.IsType[T](typ) {
		typ = handle.TypeOf[T](call)
		lastType.Store(typ)
	}
	p.endpoint, p.team, p.direction, p.pe, p.tag = core.Job().Endpoint.(*endpoint), core, d, pe, tag
	p.typ, p.buf, p.count = typ, mem.Bytes(buf), len(buf)
}

func (p *plan) envelope() envelope { return envelope{p.team.ID(), p.tag, p.count} }

// transfer carries the plan out, and blocks until it is complete.
func (p *plan) transfer(kind string) (status Status, err error) {
	start, e := diag.Start(), p.endpoint
	e.lock()
	status, done := e.atOnce(p)
	if !done {
		r := e.spareRequest()
		r.plan = *p
		e.begin(r)
		status, err = e.conclude(r, kind)
	}
	e.unlock()
	if start != 0 {
		p.emit(kind, status, start)
	}
	return status, err
}

// atOnce handles the common short message with no request, where nothing is
// queued that it could overtake.
func (e *endpoint) atOnce(m *plan) (status Status, done bool) {
	if m.pe == AnySource {
		return status, false
	}
	p := e.peer(m.pe)
	if m.direction == Sending {
		return Status{Count: m.count}, p.unsent.first == nil && p.affords(m.buf) && e.sendEagerly(p, m)
	}
	if e.busy() || p.unexpected.first != nil || p.in.channel == nil {
		return status, false
	}
	// The spin holds the lock, but only for a microsecond or two.
	c, position := p.in.cellAt(p.in.position), p.in.position
	if !park.Spin(func() bool { return c.stampedAt(position) }) || c.kind != eagerCell || !m.matches(&c.envelope) ||
		p.types[c.typ].hash != m.typ.Hash || c.count > m.count {
		return status, false
	}
	status = Status{m.team.RankOf(p.pe), c.tag, c.count}
	_, payload := p.in.peek()
	copy(m.buf, payload)
	p.refund(payload)
	p.advance(c)
	return status, true
}

// conclude waits for a spare request, and gives it back.
func (e *endpoint) conclude(r *Request, kind string) (Status, error) {
	_ = e.awaitLocked(context.Background(), r.retire, func() string { return r.describe(kind) }, r) // never cancelled
	r.buf, e.spare = nil, append(e.spare, r)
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

func (p *plan) describe(call string) string {
	peer, tag := fmt.Sprint("from PE ", p.pe), fmt.Sprint("tag ", p.tag)
	switch {
	case p.direction == Sending:
		peer = fmt.Sprint("to PE ", p.pe)
	case p.pe == AnySource:
		peer = "from any PE"
	}
	if p.tag == AnyTag {
		tag = "any tag"
	}
	return fmt.Sprintf("%s(%s, %s)", call, peer, tag)
}

func (p *plan) emit(kind string, status Status, start time.Duration) {
	peer := p.pe
	if peer == AnySource {
		peer = p.team.WorldRank(status.Source)
	}
	diag.Emit(diag.Event{Kind: kind, Team: p.team.ID(), Peer: peer, Bytes: status.Count * p.typ.Size, Start: start})
}
