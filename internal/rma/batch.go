package rma

import (
	"slices"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// This file batches records into packets. All of it runs with e.mu held, and only
// throttle blocks, so applying a record may send others.

// peer is the traffic with one PE on another node.
type peer struct {
	pe       int
	batch    []byte   // the packet being filled
	backlog  [][]byte // full packets that the transport had no room for
	isUnsent bool     // it is listed in Endpoint.unsent

	// A run of writes to one object shares a single notification, sent when it ends.
	toNotify park.Eventcount

	requests
	transfers
	written       bool // the program has written since the last request
	isUnconfirmed bool // it is listed in Endpoint.unconfirmed
}

const (
	maxBacklog = 4 // packets for one peer, beyond which a sender waits
	maxSpare   = 8
)

func (e *Endpoint) peer(pe int) *peer {
	if e.recent == nil || e.recent.pe != pe {
		if e.peers[pe] == nil {
			e.peers[pe] = &peer{pe: pe}
		}
		e.recent = e.peers[pe]
	}
	return e.recent
}

// record adds a record to a peer's batch, and returns its body for the caller to fill.
func (e *Endpoint) record(p *peer, h header) (body []byte) {
	size := h.bodySize()
	length := headerSize + alloc.RoundUp(size, 8)
	if len(p.batch)+length > MaxPacket {
		e.send(p)
	}
	if !p.isUnsent {
		p.isUnsent, e.unsent = true, append(e.unsent, p)
		e.ensureProgress()
	}
	start := len(p.batch)
	p.batch = slices.Grow(p.batch, length)[:start+length]
	*mem.At[header](p.batch[start:]) = h
	return p.batch[start+headerSize:][:size]
}

func (e *Endpoint) recordPut(p *peer, offset int, src []byte) {
	p.unapplied = true
	move(e.record(p, header{kind: putRecord, size: uint32(len(src)), offset: offset}), src)
}

func (e *Endpoint) recordUpdate(p *peer, offset int, a Atomic) {
	p.unapplied = true
	*mem.At[operands](e.record(p, header{kind: updateRecord, op: a.Op, number: a.Number, offset: offset})) = operands{a.Value, a.Compare}
}

func (e *Endpoint) recordNotify(p *peer, event park.Eventcount) {
	hasWaiters, futex := event.Words()
	first, second := e.mustOffset(mem.Bytes(mem.One(hasWaiters))), e.mustOffset(mem.Bytes(mem.One(futex)))
	e.record(p, header{kind: notifyRecord, size: uint32(second - first), offset: first})
}

// notifyLater has the eventcount notified by the next flush. The zero Eventcount only
// ends the run of writes before it.
func (e *Endpoint) notifyLater(p *peer, event park.Eventcount) {
	if p.toNotify != event && p.toNotify != (park.Eventcount{}) {
		e.recordNotify(p, p.toNotify)
	}
	p.toNotify = event
}

// send ends a peer's batch, and gives the transport as many packets as it will take.
func (e *Endpoint) send(p *peer) {
	for len(p.backlog) > 0 && e.transmit(p, p.backlog[0]) {
		if len(e.spare) < maxSpare {
			e.spare = append(e.spare, p.backlog[0][:0])
		}
		p.backlog, e.moved = slices.Delete(p.backlog, 0, 1), true
	}
	switch {
	case len(p.batch) == 0:
	case len(p.backlog) == 0 && e.transmit(p, p.batch):
		p.batch = p.batch[:0]
	case len(p.backlog) > 0 && len(p.backlog[len(p.backlog)-1])+len(p.batch) <= MaxPacket:
		last := &p.backlog[len(p.backlog)-1]
		*last, p.batch = append(*last, p.batch...), p.batch[:0]
	default:
		p.backlog, p.batch = append(p.backlog, p.batch), nil
		if last := len(e.spare) - 1; last >= 0 {
			p.batch, e.spare = e.spare[last], e.spare[:last]
		}
	}
}

func (e *Endpoint) transmit(p *peer, packet []byte) bool {
	if !e.transport.Send(p.pe, packet) {
		return false
	}
	e.traffic.Packets++
	e.traffic.Bytes += len(packet)
	return true
}

// flush sends every batch, as far as the transport has room.
func (e *Endpoint) flush() {
	e.unsent = slices.DeleteFunc(e.unsent, func(p *peer) bool {
		e.notifyLater(p, park.Eventcount{})
		e.send(p)
		p.isUnsent = len(p.backlog) > 0
		return !p.isUnsent
	})
}

// throttle keeps a fast sender's memory bounded. It may release e.mu for a while.
func (e *Endpoint) throttle(p *peer) {
	if p.congested() {
		e.awaitLocked(func() bool { return !p.congested() })
	}
}

func (p *peer) congested() bool { return len(p.backlog) > maxBacklog || len(p.queue) > maxRequests }
