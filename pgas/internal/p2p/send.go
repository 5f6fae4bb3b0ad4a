package p2p

import (
	"slices"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma"
)

// reply is a rendezvous cell that waits for room.
type reply struct {
	kind      kind
	handshake handshake
}

func (e *endpoint) send(r *Request) {
	r.status = Status{r.team.Rank(), r.tag, r.count}
	p := e.peer(r.pe)
	started := p.unsent.first == nil && e.startSend(p, r)
	if !started {
		p.unsent.push(&r.link, r)
		e.addToBacklog(p)
	}
}

func (e *endpoint) writeHandshake(p *peer, k kind, h handshake) {
	e.write(p, k, 0, envelope{}, mem.Bytes(mem.One(&h)))
}

// startSend writes a message's first cell. Without credit even a short message uses the
// rendezvous protocol, so envelopes always get through and matching never stalls.
// If the ring is full it reports false, and asks the receiver for room.
func (e *endpoint) startSend(p *peer, r *Request) bool {
	written := e.writeMessage(p, r)
	if !written {
		e.reportOverflow(p)
	}
	return written
}

func (e *endpoint) writeMessage(p *peer, r *Request) bool {
	if p.canSendEagerly(r.buf) {
		sent := e.sendEagerly(p, &r.operation)
		if sent {
			e.finish(r)
		}
		return sent
	}
	rts, size := requestToSend{}, mem.Size[handshake]()
	if len(r.buf) <= len(rts.data) {
		size += copy(rts.data[:], r.buf)
	}
	typ, ok := e.declare(p, r.typ)
	if !ok || !p.out.hasRoom(size) {
		return false
	}
	rts.handshake = handshake{send: e.table.add(r), offset: e.offsetToGet(p, r.buf)}
	e.write(p, rtsCell, typ, r.envelope(), mem.Bytes(mem.One(&rts))[:size])
	return true
}

func (e *endpoint) sendEagerly(p *peer, op *operation) bool {
	typ, ok := e.declare(p, op.typ)
	if !ok || !p.out.hasRoom(len(op.buf)) {
		return false
	}
	e.write(p, eagerCell, typ, op.envelope(), op.buf)
	p.spent += creditFor(op.buf)
	return true
}

// declare tells a peer of an element type, once, and returns its number.
func (e *endpoint) declare(p *peer, typ *handle.Type) (number uint16, ok bool) {
	if i := slices.Index(p.declared, typ); i >= 0 {
		return uint16(i), true
	}
	if !p.out.hasRoom(mem.Size[declaration]()) {
		return 0, false
	}
	d := declaration{hash: typ.Hash}
	mem.SetText(d.name[:], typ.Name)
	e.write(p, typeCell, 0, envelope{}, mem.Bytes(mem.One(&d)))
	p.declared = append(p.declared, typ)
	return uint16(len(p.declared) - 1), true
}

// sendReply sends a rendezvous cell now or later. Unlike messages, replies need no order.
func (e *endpoint) sendReply(p *peer, k kind, h handshake) {
	if p.out.hasRoom(mem.Size[handshake]()) {
		e.writeHandshake(p, k, h)
	} else {
		p.replies = append(p.replies, reply{k, h})
		e.addToBacklog(p)
	}
}

// handleReply carries out the receiver's reply to a request to send.
func (e *endpoint) handleReply(p *peer, k kind, h handshake) {
	r := e.table.take(h.send)
	switch k {
	case ctsStreamCell:
		r.handshake = h
		p.streams.push(&r.link, r)
		e.addToBacklog(p)
		return
	case ctsPutCell:
		p.rma.Put(rma.Ordered(p.pe, e.job.Bytes(h.offset, len(r.buf))), r.buf)
		e.sendReply(p, putDoneCell, h)
	}
	e.finish(r)
}

// canStream reports whether a stream is waiting, and its next chunk has room.
func (p *peer) canStream() bool {
	return p.streams.first != nil && p.chunksSent-int(atomic.LoadUint64(&p.out.chunksDone)) < streamChunks && p.out.hasRoom(mem.Size[handshake]())
}

func (e *endpoint) sendChunk(p *peer, r *Request) {
	n := min(chunkSize, len(r.buf)-r.moved)
	// The receiver has read what the chunk held before, and the cell is its signal.
	p.rma.Put(rma.Target{PE: p.pe, Memory: p.out.chunks[p.chunksSent%streamChunks][:n], Order: rma.Signalled}, r.buf[r.moved:][:n])
	e.writeHandshake(p, chunkCell, r.handshake)
	p.chunksSent++
	r.moved += n
	if r.moved == len(r.buf) {
		p.streams.remove(&r.link)
		e.finish(r)
	}
}

func (e *endpoint) addToBacklog(p *peer) {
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
	for n := len(p.replies) - 1; n >= 0 && p.out.hasRoom(mem.Size[handshake]()); n-- {
		e.writeHandshake(p, p.replies[n].kind, p.replies[n].handshake)
		p.replies, moved = p.replies[:n], true
	}
	for n := 0; n < streamChunks && p.canStream(); n++ { // bounded, so as not to starve other peers
		e.sendChunk(p, p.streams.first.item)
		moved = true
	}
	for first := p.unsent.first; first != nil; first = p.unsent.first {
		started := e.startSend(p, first.item)
		if !started {
			break
		}
		p.unsent.remove(first)
		moved = true
	}
	return moved
}
