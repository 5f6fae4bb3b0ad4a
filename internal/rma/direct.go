package rma

import (
	"math"
	"runtime"
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
)

// This file moves long transfers by RMA, which saves the copies into and out of packets.
// All of it runs with e.mu held, and may release that for a while.
//
// RMA keeps no order with records or with itself. So a transfer starts only when the peer
// has applied the records before it. What must follow a transfer waits until it is
// complete: a blocking call does that itself, and Fence and Quiet do it for the others.
//
// On a card, a write that has completed need not be in place. fi_rma(3) promises that under
// FI_DELIVERY_COMPLETE, but the verbs provider only turns the flag into a request for a completion
// (verbs_rma.c). That comes when the target's card has acknowledged the write, which it may do before
// the bytes have crossed its bus, and even if the target is stopped. So the argument is this:
//
//   - rxm has one reliable connection to each peer, for its sends and its RDMA (rxm_rma.c). A card
//     executes what comes on a connection in order, and reports a receive only when earlier writes are visible.
//     rxm's own RDMA relies on the same.
//   - Each write is followed, once it has completed, by a record. So whoever applies that record, or a
//     later one such as a signal, sees the write. We count the write as we would that record.
//   - Hence a later transfer waits for a reply to it, as Quiet does. Neither relies on the order in which a
//     card places two writes, or a write and a read, which PCIe may relax.
//   - A read's completion follows its data, at our own card. It reads what the target had stored before
//     the packet that told us so, since the target's fence precedes each reply.
//   - The bytes of one write land in any order, which the memory model allows. Words and atomics never go by RMA.

// thresholds are the sizes from which RMA is used.
type thresholds struct{ write, signalled, read int }

var (
	// Over TCP, the copies of less cost less than the round trips that keep the order.
	overTCP = thresholds{write: 256 << 10, signalled: 256 << 10, read: 128 << 10}

	// A card's round trips are short, and a Signalled write needs none. These have not been tuned on one.
	onCards = thresholds{write: 64 << 10, signalled: 16 << 10, read: 64 << 10}

	never = thresholds{math.MaxInt, math.MaxInt, math.MaxInt}
)

func (e *Endpoint) useRMA() {
	e.directFrom = never
	if t, ok := e.transport.(DirectTransport); ok && t.HasRMA() {
		e.direct, e.directFrom = t, overTCP
	}
	if t, ok := e.transport.(PinningTransport); ok && t.Pins() {
		e.pinning, e.directFrom = t, onCards
	}
}

func (e *Endpoint) writesDirect(r remote, size int) bool {
	if r.order == Signalled {
		return size >= e.directFrom.signalled
	}
	return size >= e.directFrom.write
}

// putDirect does a blocking put by RMA if that pays, and reports whether it did.
func (e *Endpoint) putDirect(p *peer, r remote, src []byte) bool {
	if !e.writesDirect(r, len(src)) {
		return false
	}
	lent, ok := e.lend(src, touchForReading)
	if ok {
		e.startWrite(p, r, lent)
		e.awaitCount(&p.transfers)
		runtime.KeepAlive(src)
	}
	return ok
}

// startWrite sends in packets what RMA cannot reach.
func (e *Endpoint) startWrite(p *peer, r remote, src []byte) {
	for len(src) > 0 {
		length, direct := e.reach(p, r.offset, len(src), r.order != Signalled)
		if direct {
			e.direct.StartWrite(p.pe, r.offset, src[:length], e.beginWrite(p, r, length))
		} else {
			e.putInPackets(p, r, src[:length])
		}
		src, r.offset = src[length:], r.offset+length
	}
}

func (e *Endpoint) beginWrite(p *peer, r remote, size int) (done func()) {
	end := e.beginTransfer(p, size)
	if r.order == Signalled { // its signal is the record that follows
		return end
	}
	e.cover(p, r.order)
	return func() {
		// The target has seen no packet, so nothing has woken its waiters. Any record
		// wakes those in Await.
		e.record(p, newHead(putRecord, 0, r.offset), 0, 0)
		if e.pinning != nil {
			e.wrote(p, r)
		} else {
			e.notifyLater(p, r.notify)
		}
		end()
	}
}

// startRead asks in packets for what RMA cannot reach.
func (e *Endpoint) startRead(p *peer, dst []byte, offset int) {
	for len(dst) > 0 {
		length, direct := e.reach(p, offset, len(dst), true)
		if direct {
			e.direct.StartRead(p.pe, offset, dst[:length], e.beginTransfer(p, length))
		} else {
			e.askToGet(p, dst[:length], offset)
		}
		dst, offset = dst[length:], offset+length
	}
}

// reach says how the first bytes of a range go. If by RMA, that must start before e.mu is released.
func (e *Endpoint) reach(p *peer, offset, size int, afterRecords bool) (length int, direct bool) {
	known := func() bool {
		length, direct = e.direct.Reach(p.pe, offset, size)
		return length > 0
	}
	if known() && !direct {
		return length, false
	}
	if afterRecords {
		e.awaitRecords(p)
	}
	e.throttle(p)
	if !known() {
		e.awaitCondition(known)
	}
	return length, direct
}

// awaitRecords blocks until a peer has applied the records so far.
func (e *Endpoint) awaitRecords(p *peer) {
	if p.unapplied {
		e.askToConfirm(p)
	}
	e.awaitCount(&p.replies)
}

// beginTransfer counts a transfer as started. Transfers count as finished in the order in which they started.
func (e *Endpoint) beginTransfer(p *peer, size int) (done func()) {
	e.traffic.Direct += size
	number := p.transfers.started
	p.transfers.started++
	p.arrived = append(p.arrived, false)
	e.stream.fenceWork.Add(1)
	e.ensureProgress()
	return func() {
		p.arrived[number-p.transfers.finished] = true
		for len(p.arrived) > 0 && p.arrived[0] {
			p.arrived = slices.Delete(p.arrived, 0, 1)
			e.stream.fenceWork.Add(-1)
			e.finish(&p.transfers)
		}
		e.moved = true
	}
}

// A blocking call's buffer may lie on its goroutine's stack, which can move. Then a put goes in
// packets, and a get through a bounce buffer. So does a short get, which copies sooner than it finds out.
const (
	lendFrom  = 32 << 10
	maxBounce = 128 << 10
)

// lend returns a buffer for the transport or another goroutine to use until the call returns, if they can.
func (e *Endpoint) lend(buffer []byte, touch func([]byte)) (lent []byte, ok bool) {
	regions := *e.regions.Load()
	if offset, exposed := regions.offsetOf(buffer); exposed {
		return regions.resolve(offset, len(buffer)), true
	}
	if lent, ok = mem.OffStack(buffer); ok {
		touch(lent)
	}
	return lent, ok
}

// A C program may pass a bad buffer. These make it fault in the call that can report it.
const minPageSize = 4096

func touchForReading(buffer []byte) {
	sum := buffer[len(buffer)-1]
	for i := 0; i < len(buffer); i += minPageSize {
		sum += buffer[i]
	}
	runtime.KeepAlive(sum)
}

func touchForWriting(buffer []byte) {
	for i := 0; i < len(buffer); i += minPageSize {
		buffer[i] = 0
	}
	buffer[len(buffer)-1] = 0
}
