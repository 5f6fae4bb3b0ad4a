package rma

import (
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

const (
	// Below these sizes, the copies cost less than the round trips that keep the order.
	directWriteFrom = 256 << 10
	directReadFrom  = 128 << 10
)

func (e *Endpoint) writesDirect(p *peer, offset, size int) bool {
	return size >= directWriteFrom && e.direct != nil && e.direct.Reaches(p.pe, offset, size)
}

func (e *Endpoint) readsDirect(p *peer, offset, size int) bool {
	return size >= directReadFrom && e.direct != nil && e.direct.Reaches(p.pe, offset, size)
}

// putDirect does a blocking put by RMA if that pays, and reports whether it did.
func (e *Endpoint) putDirect(p *peer, r remote, src []byte) bool {
	if !e.writesDirect(p, r.offset, len(src)) {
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

func (e *Endpoint) startWrite(p *peer, r remote, src []byte) {
	if r.order == Signalled {
		e.direct.StartWrite(p.pe, r.offset, src, e.beginTransfer(p))
		return
	}
	e.awaitRecords(p)
	done := e.beginTransfer(p)
	e.cover(p, r.order)
	e.direct.StartWrite(p.pe, r.offset, src, func() {
		// The target has seen no packet, so nothing has woken its waiters. Any record
		// wakes those in Await.
		e.record(p, newHead(putRecord, 0, r.offset), 0, 0)
		e.notifyLater(p, r.notify)
		done()
	})
}

func (e *Endpoint) startRead(p *peer, dst []byte, offset int) {
	e.awaitRecords(p)
	e.direct.StartRead(p.pe, offset, dst, e.beginTransfer(p))
}

// awaitRecords blocks until a peer has applied the records so far.
func (e *Endpoint) awaitRecords(p *peer) {
	if p.unapplied {
		e.askToConfirm(p)
	}
	e.awaitCount(&p.replies)
}

// beginTransfer counts a transfer as started. Transfers count as finished in the order in which they started.
func (e *Endpoint) beginTransfer(p *peer) (done func()) {
	e.throttle(p)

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
	if len(buffer) < lendFrom {
		return nil, false
	}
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
