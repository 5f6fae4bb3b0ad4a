package p2p

import (
	"fmt"
	"sync"

	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
)

// message is an eager message or a request to send, as the receiver sees it.
type message struct {
	envelope
	from    *peer
	typ     uint16
	isEager bool
	payload []byte
}

func (m *message) pattern() pattern { return pattern{m.team, m.from.pe, m.tag} }

var spareUnexpected = sync.Pool{New: func() any { return new(unexpected) }}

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
func (e *endpoint) postProbe(op *operation) *Request {
	r := e.spareRequest()
	r.operation, r.state = *op, posted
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
			break // nothing waits for the next cell, and polling it would cost a cache miss
		}
	}
	return moved
}

func (e *endpoint) handle(p *peer, c *cell, payload []byte) {
	switch c.kind {
	case skipCell:
	case typeCell:
		p.types = append(p.types, *mem.At[declaration](payload))
	case eagerCell, rtsCell:
		e.match(&message{c.envelope, p, c.typ, c.kind == eagerCell, payload})
	case getDoneCell, ctsPutCell, ctsStreamCell:
		e.handleReply(p, c.kind, *mem.At[handshake](payload))
	case putDoneCell:
		e.finish(e.table.take(mem.At[handshake](payload).receive))
	case chunkCell:
		e.receiveChunk(p, mem.At[handshake](payload).receive)
	}
}

// match gives a new message to the oldest receive that wants it, or queues it as unexpected.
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
	if r.allocate != nil {
		r.count = m.count
	}
	r.state, r.status, r.err = inProgress, r.statusOf(m), r.mismatch(m)
	if r.allocate != nil && r.err == nil {
		r.buf = r.allocate(m.count)
	}
	if m.isEager {
		if r.err == nil {
			copy(r.buf, m.payload)
		}
		p.refund(m.payload)
		e.finish(r)
		return
	}
	h := *mem.At[handshake](m.payload)
	done := r.err != nil || e.get(r.filled(), h, m.payload[mem.Size[handshake]():])
	if done {
		e.sendReply(p, getDoneCell, h)
		e.finish(r)
		return
	}
	h.receive, h.offset = e.table.add(r), e.job.OffsetOf(r.buf)
	if h.offset != job.Private {
		e.sendReply(p, ctsPutCell, h)
	} else {
		e.sendReply(p, ctsStreamCell, h)
	}
}

// get copies a rendezvous message's data, if it came inline or lies in shared memory.
func (e *endpoint) get(dst []byte, h handshake, inline []byte) (copied bool) {
	switch {
	case len(inline) == len(dst):
		copy(dst, inline)
	case h.offset != job.Private:
		mem.Copy(dst, e.job.Bytes(h.offset, len(dst)))
	default:
		return false
	}
	return true
}

// filled returns the part of a receive's buffer that its message fills.
func (r *Request) filled() []byte { return r.buf[:r.status.Count*r.typ.Size] }

// mismatch says why a receive cannot take the message that it matched, or returns nil.
func (r *Request) mismatch(m *message) error {
	sent, cause := &m.from.types[m.typ], ErrTooLong
	if sent.hash != r.typ.Hash {
		cause = ErrType
	} else if m.count <= r.count {
		return nil
	}
	return fmt.Errorf("%w: PE %d sent %d of %s with tag %d, and PE %d has a buffer for %d of %s; it was dropped",
		cause, m.from.pe, m.count, mem.Text(sent.name[:]), m.tag, r.endpoint.job.Rank, r.count, r.typ.Name)
}

func (e *endpoint) receiveChunk(p *peer, id uint32) {
	r := e.table.requests[id]
	rest := r.filled()[r.moved:]
	n := min(chunkSize, len(rest))
	mem.Copy(rest[:n], p.in.chunks[p.in.chunksRead%streamChunks][:n])
	p.in.chunksRead++
	p.report(&p.in.chunksDone, p.in.chunksRead)
	r.moved += n
	if n == len(rest) {
		e.finish(e.table.take(id))
	}
}
