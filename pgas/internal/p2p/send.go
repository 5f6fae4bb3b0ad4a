package p2p

import (
	"slices"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
)

// reply is a cell with a ticket that waits for room.
type reply struct {
	kind   kind
	ticket ticket
}

func (e *endpoint) send(r *Request) {
	r.status = Status{r.team.Rank(), r.tag, r.count}
	p := e.peer(r.pe)
	if p.unsent.first != nil || !e.announce(p, r) {
		p.unsent.push(&r.link, r)
		e.postpone(p)
	}
}

// write adds a cell to the channel to a peer, if there is room.
func (e *endpoint) write(p *peer, k kind, typ uint16, env envelope, payload []byte) bool {
	if p.out.channel == nil {
		e.connect(p)
	}
	if !p.out.write(k, typ, env, payload) {
		return false
	}
	p.bell.Notify()
	return true
}

func (e *endpoint) writeTicket(p *peer, k kind, t ticket) bool {
	return e.write(p, k, 0, envelope{}, mem.Bytes(mem.One(&t)))
}

// announce writes a message's first cell. Without credit a short message goes the
// way of a long one, so envelopes always get through and matching never stalls.
// If the ring is full it reports false, and asks the receiver for room.
func (e *endpoint) announce(p *peer, r *Request) bool {
	written := e.writeMessage(p, r)
	if !written {
		e.reportOverflow(p)
	}
	return written
}

func (e *endpoint) writeMessage(p *peer, r *Request) bool {
	if p.affords(r.buf) {
		sent := e.sendEagerly(p, &r.plan)
		if sent {
			e.finish(r)
		}
		return sent
	}
	o, size := offer{}, mem.Size[ticket]()
	if len(r.buf) <= len(o.data) {
		size += copy(o.data[:], r.buf)
	}
	typ, ok := e.declare(p, r.typ)
	if !ok || !p.out.hasRoom(size) {
		return false
	}
	o.ticket = ticket{send: e.table.add(r), location: e.job.OffsetOf(r.buf)}
	return e.write(p, offerCell, typ, r.envelope(), mem.Bytes(mem.One(&o))[:size])
}

func creditFor(payload []byte) int { return max(len(payload), leastCredit) }

// affords reports whether a message may go eagerly.
func (p *peer) affords(buf []byte) bool {
	if len(buf) > eagerLimit {
		return false
	}
	owed := p.spent + creditFor(buf) - credit
	if owed > p.refunded {
		p.refunded = int(p.out.released.Load())
	}
	return owed <= p.refunded
}

func (e *endpoint) sendEagerly(p *peer, m *plan) bool {
	typ, ok := e.declare(p, m.typ)
	if !ok || !e.write(p, eagerCell, typ, m.envelope(), m.buf) {
		return false
	}
	p.spent += creditFor(m.buf)
	return true
}

// declare tells a peer of an element type, once, and returns its number.
func (e *endpoint) declare(p *peer, typ *handle.Type) (number uint16, ok bool) {
	if i := slices.Index(p.declared, typ); i >= 0 {
		return uint16(i), true
	}
	number = uint16(len(p.declared))
	return number, e.declareNew(p, typ)
}

func (e *endpoint) declareNew(p *peer, typ *handle.Type) bool {
	d := declaration{hash: typ.Hash}
	mem.SetText(d.name[:], typ.Name)
	if !e.write(p, typeCell, 0, envelope{}, mem.Bytes(mem.One(&d))) {
		return false
	}
	p.declared = append(p.declared, typ)
	return true
}

// answer sends a ticket now or later. Unlike messages, replies need no order.
func (e *endpoint) answer(p *peer, k kind, t ticket) {
	if !e.writeTicket(p, k, t) {
		p.replies = append(p.replies, reply{k, t})
		e.postpone(p)
	}
}

// serve does what the receiver of a long message asks.
func (e *endpoint) serve(p *peer, k kind, t ticket) {
	r := e.table.take(t.send)
	switch k {
	case streamCell:
		r.ticket = t
		p.streams.push(&r.link, r)
		e.postpone(p)
		return
	case pushCell:
		mem.Copy(e.job.Bytes(t.location, len(r.buf)), r.buf)
		e.answer(p, pushedCell, t)
	}
	e.finish(r)
}

// streamChunk sends the next chunk of a message, if there is room.
func (e *endpoint) streamChunk(p *peer, r *Request) bool {
	if p.chunksSent-int(p.out.chunksDone.Load()) == streamChunks || !p.out.hasRoom(mem.Size[ticket]()) {
		return false
	}
	n := min(chunkSize, len(r.buf)-r.moved)
	mem.Copy(p.out.chunks[p.chunksSent%streamChunks][:n], r.buf[r.moved:][:n])
	e.writeTicket(p, chunkCell, r.ticket)
	p.chunksSent++
	if r.moved += n; r.moved == len(r.buf) {
		p.streams.remove(&r.link)
		e.finish(r)
	}
	return true
}

func (e *endpoint) postpone(p *peer) {
	if !p.backlogged {
		p.backlogged, e.backlog = true, append(e.backlog, p)
	}
}

func (e *endpoint) flushBacklog() (moved bool) {
	e.backlog = slices.DeleteFunc(e.backlog, func(p *peer) bool {
		moved = e.flush(p) || moved
		p.backlogged = len(p.replies) > 0 || p.streams.first != nil || p.unsent.first != nil
		return !p.backlogged
	})
	return moved
}

func (e *endpoint) flush(p *peer) (moved bool) {
	for n := len(p.replies) - 1; n >= 0 && e.writeTicket(p, p.replies[n].kind, p.replies[n].ticket); n-- {
		p.replies, moved = p.replies[:n], true
	}
	// A long stream must not keep this PE from its other peers.
	for n := 0; n < streamChunks && p.streams.first != nil && e.streamChunk(p, p.streams.first.item); n++ {
		moved = true
	}
	for first := p.unsent.first; first != nil && e.announce(p, first.item); first = p.unsent.first {
		p.unsent.remove(first)
		moved = true
	}
	return moved
}
