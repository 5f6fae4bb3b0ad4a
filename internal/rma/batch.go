package rma

import (
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
)

// This file batches records into packets. All of it runs with e.mu held and none of it
// blocks, so applying a record may send others. A peer has buffers only while it has
// something unsent.

// outbox is what the transport has not yet taken for a peer.
type outbox struct {
	backlog  queue[packet] // what it had no room for
	batch    []byte        // the packet being filled, which follows those
	buffered int           // the capacity of all their buffers
	isUnsent bool          // the peer is listed in Endpoint.unsent

	// Writes to an object share one notification, which the next flush sends.
	toNotify []head
}

// packet is some records, or else the memory that a reply has yet to read.
type packet struct{ records, source []byte }

const (
	minBatch    = 256
	maxSpare    = 16 // buffers
	maxToNotify = 8
)

// record adds a record to a peer's batch, and returns its body for the caller to fill.
func (e *Endpoint) record(p *peer, h head, value uint64, size int) (body []byte) {
	if length := recordSize + padded(size); !p.hasSpace(length) {
		e.grow(p, length)
	}
	return p.append(h, value, size)
}

func (o *outbox) hasSpace(length int) bool { return cap(o.batch)-len(o.batch) >= length }

func (o *outbox) append(h head, value uint64, size int) (body []byte) {
	start := len(o.batch)
	o.batch = o.batch[:start+recordSize+padded(size)]
	*mem.At[record](o.batch[start:]) = record{h, value}
	return o.batch[start+recordSize:][:size]
}

// grow makes space in a peer's batch, or ends that and starts another.
func (e *Endpoint) grow(p *peer, length int) {
	if len(p.batch)+length > MaxPacket {
		e.send(p)
		e.shelve(p)
	}
	e.listUnsent(p)
	old := p.batch
	p.batch = append(e.takeBuffer(p, min(max(len(old)+length, 2*cap(old)), MaxPacket)), old...)
	e.freeBuffer(p, old)
}

func (e *Endpoint) listUnsent(p *peer) {
	if !p.isUnsent {
		p.isUnsent, e.unsent = true, append(e.unsent, p)
		e.ensureProgress()
	}
}

// shelve moves a peer's batch to its backlog.
func (e *Endpoint) shelve(p *peer) {
	records := p.batch
	if len(records) == 0 {
		return
	}
	if len(records) < cap(records)/4 { // so that a peer's buffers stay in proportion to its records
		records = slices.Clone(records)
		e.account(p, cap(records))
		e.freeBuffer(p, p.batch)
	}
	p.backlog.push(packet{records: records})
	p.batch = nil
}

// takeBuffer returns an empty buffer with at least the given capacity.
func (e *Endpoint) takeBuffer(p *peer, size int) (buffer []byte) {
	for i, spare := range slices.Backward(e.spare) { // the latest is still in the cache
		if cap(spare) >= size {
			buffer, e.spare = spare, slices.Delete(e.spare, i, i+1)
			break
		}
	}
	if buffer == nil {
		if size > MaxPacket/2 {
			size = MaxPacket
		}
		buffer = make([]byte, 0, max(size, minBatch))
	}
	e.account(p, cap(buffer))
	return buffer
}

// freeBuffer keeps the largest few.
func (e *Endpoint) freeBuffer(p *peer, buffer []byte) {
	e.account(p, -cap(buffer))
	if cap(buffer) < minBatch {
		return
	}
	if len(e.spare) < maxSpare {
		e.spare = append(e.spare, buffer[:0])
	} else if i := slices.IndexFunc(e.spare, func(spare []byte) bool { return cap(spare) < cap(buffer) }); i >= 0 {
		e.spare[i] = buffer[:0]
	}
}

func (e *Endpoint) account(p *peer, bytes int) {
	p.buffered += bytes
	e.buffered += bytes
}

// notifyLater has the next flush send a notify record, if there is one.
func (e *Endpoint) notifyLater(p *peer, notify head) {
	if notify == 0 || slices.Contains(p.toNotify, notify) {
		return
	}
	if len(p.toNotify) == maxToNotify {
		e.recordNotifications(p)
	}
	p.toNotify = append(p.toNotify, notify)
	e.listUnsent(p)
}

func (e *Endpoint) recordNotifications(p *peer) {
	for _, notify := range p.toNotify {
		e.record(p, notify, 0, 0)
	}
	p.toNotify = p.toNotify[:0]
}

// send gives the transport as many of a peer's packets as it will take, and reports whether that was all.
func (e *Endpoint) send(p *peer) bool {
	for p.backlog.len() > 0 {
		next := p.backlog.front()
		if next.source != nil {
			reply := outbox{batch: e.takeBuffer(p, recordSize+padded(len(next.source)))}
			copy(reply.append(newHead(replyRecord, 0, 0), uint64(len(next.source)), len(next.source)), next.source)
			*next = packet{records: reply.batch}
		}
		if !e.transmit(p, next.records) {
			return false
		}
		p.backlog.pop()
		e.moved = true
	}
	if len(p.batch) > 0 && !e.transmit(p, p.batch) {
		return false
	}
	p.batch = nil
	return true
}

func (e *Endpoint) transmit(p *peer, packet []byte) bool {
	if !e.transport.Send(p.pe, packet) {
		return false
	}
	e.traffic.Packets++
	e.traffic.Bytes += len(packet)
	e.freeBuffer(p, packet)
	return true
}

// flush sends every batch, as far as the transport has room.
func (e *Endpoint) flush() {
	if len(e.unsent) == 0 {
		return
	}
	left := e.unsent[:0] // slices.DeleteFunc would add two calls to every round trip
	for _, p := range e.unsent {
		e.recordNotifications(p)
		p.isUnsent = !e.send(p)
		if p.isUnsent {
			left = append(left, p)
		}
	}
	e.unsent = left
}
