package p2p

import (
	"fmt"
	"sync"

	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
)

// message is an eager or offer cell, as the receiver sees it.
type message struct {
	envelope
	from    *peer
	typ     uint16
	isEager bool
	payload []byte
}

func (m *message) pattern() pattern { return pattern{m.team, m.from.pe, m.tag} }

var spareUnexpected = sync.Pool{New: func() any { return new(unexpected) }}

func (p *plan) pattern() pattern { return pattern{p.team.ID(), p.pe, p.tag} }

func (p *plan) matches(e *envelope) bool {
	return e.team == p.team.ID() && (e.tag == p.tag || p.tag == AnyTag)
}

func (p *plan) peek() (Status, bool) {
	if u := p.endpoint.unexpected.oldest(p.pattern()); u != nil {
		return p.statusOf(&u.message), true
	}
	return Status{}, false
}

func (p *plan) statusOf(m *message) Status { return Status{p.team.RankOf(m.from.pe), m.tag, m.count} }

func (e *endpoint) receive(r *Request) {
	u := e.unexpected.oldest(r.pattern())
	if u == nil {
		r.state = posted
		e.posted.push(r)
		return
	}
	e.unexpected.remove(u)
	e.deliver(r, &u.message)
	spareUnexpected.Put(u)
}

// postProbe returns a spare request that completes when a matching message enters the
// unexpected queue.
func (e *endpoint) postProbe(p *plan) *Request {
	r := e.spareRequest()
	r.plan, r.state = *p, posted
	e.unfinished++
	e.probes.push(r)
	return r
}

// drain handles the cells that a peer has written, up to a limit, so that a fast
// sender cannot keep this PE here.
func (e *endpoint) drain(p *peer) (moved bool) {
	for n := 0; n < 64 && p.in.ready(); n++ {
		c, payload := p.in.peek()
		finished := e.finished
		e.handle(p, c, payload)
		p.advance(c)
		moved = true
		if e.finished != finished && e.unfinished == 0 {
			break // a look at the next cell would cost a cache miss, for nothing
		}
	}
	return moved
}

func (p *peer) advance(c *cell) {
	if p.in.advance(c) {
		p.bell.Notify()
	}
}

// refund gives the sender back the credit for an eager message. Nobody waits for credit.
func (p *peer) refund(payload []byte) { p.in.released.Add(int64(creditFor(payload))) }

func (e *endpoint) handle(p *peer, c *cell, payload []byte) {
	switch c.kind {
	case skipCell:
	case typeCell:
		p.types = append(p.types, *mem.At[declaration](payload))
	case eagerCell, offerCell:
		e.match(&message{c.envelope, p, c.typ, c.kind == eagerCell, payload})
	case takenCell, pushCell, streamCell:
		e.serve(p, c.kind, *mem.At[ticket](payload))
	case pushedCell:
		e.finish(e.table.take(mem.At[ticket](payload).receive))
	case chunkCell:
		e.takeChunk(p, mem.At[ticket](payload).receive)
	}
}

// match gives a new message to the oldest receive that wants it, or keeps it.
func (e *endpoint) match(m *message) {
	if r := e.posted.oldest(m.pattern()); r != nil {
		e.posted.remove(r)
		e.deliver(r, m)
		return
	}
	u := spareUnexpected.Get().(*unexpected)
	u.message = message{m.envelope, m.from, m.typ, m.isEager, append(u.payload[:0], m.payload...)}
	e.unexpected.push(u)
	for r := e.probes.oldest(m.pattern()); r != nil; r = e.probes.oldest(m.pattern()) {
		e.probes.remove(r)
		r.status = r.statusOf(m)
		e.finish(r)
	}
}

func (e *endpoint) deliver(r *Request, m *message) {
	p := m.from
	r.state, r.status, r.err = underway, r.statusOf(m), r.refusal(m)
	if m.isEager {
		if r.err == nil {
			copy(r.buf, m.payload)
		}
		p.refund(m.payload)
		e.finish(r)
		return
	}
	t := *mem.At[ticket](m.payload)
	done := r.err != nil || e.fetch(r.filled(), t, m.payload[mem.Size[ticket]():])
	if done {
		e.answer(p, takenCell, t)
		e.finish(r)
		return
	}
	t.receive, t.location = e.table.add(r), e.job.OffsetOf(r.buf)
	if t.location != job.Private {
		e.answer(p, pushCell, t)
	} else {
		e.answer(p, streamCell, t)
	}
}

// fetch copies an offer's data, if it came along or lies in shared memory.
func (e *endpoint) fetch(dst []byte, t ticket, inline []byte) (copied bool) {
	switch {
	case len(inline) == len(dst):
		copy(dst, inline)
	case t.location != job.Private:
		mem.Copy(dst, e.job.Bytes(t.location, len(dst)))
	default:
		return false
	}
	return true
}

// filled returns the part of a receive's buffer that its message fills.
func (r *Request) filled() []byte { return r.buf[:r.status.Count*r.typ.Size] }

// refusal says why a receive cannot take the message that it matched.
func (r *Request) refusal(m *message) error {
	sent := &m.from.types[m.typ]
	var cause error
	switch {
	case sent.hash != r.typ.Hash:
		cause = ErrType
	case m.count > r.count:
		cause = ErrTooLong
	default:
		return nil
	}
	return fmt.Errorf("%w: PE %d sent %d of %s with tag %d, and PE %d has a buffer for %d of %s; it was dropped",
		cause, m.from.pe, m.count, mem.Text(sent.name[:]), m.tag, r.endpoint.job.Rank, r.count, r.typ.Name)
}

func (e *endpoint) takeChunk(p *peer, id uint32) {
	r := e.table.requests[id]
	rest := r.filled()[r.moved:]
	n := min(chunkSize, len(rest))
	mem.Copy(rest[:n], p.in.chunks[p.in.chunksDone.Load()%streamChunks][:n])
	p.in.chunksDone.Add(1)
	p.bell.Notify()
	if r.moved += n; n == len(rest) {
		e.finish(e.table.take(id))
	}
}
