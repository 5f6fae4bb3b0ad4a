package rma

import (
	"slices"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/park"
)

// This file moves long transfers by RMA, which saves the copies into and out of packets.
// The local end must not be on a goroutine's stack, which can move. A buffer that is kept
// past the call has escaped from there; a blocking call's is staged, unless it is exposed.
//
// RMA keeps no order with records or with itself. So a transfer starts only when the peer
// has applied the records before it. What must follow a transfer waits until it is
// complete: a blocking call does that itself, and Fence and Quiet do it for the others.

// directTransfers is an endpoint's use of RMA.
type directTransfers struct {
	direct   DirectTransport // nil if the transport is none
	inFlight atomic.Int32    // lets Fence skip the lock
}

// transfers is a peer's RMA. They count as finished in the order in which they started.
type transfers struct {
	complete          []bool // for each that has started and not finished
	started, finished int    // totals
	unapplied         bool   // a record has written since the last request
}

const (
	// Below these sizes, the copies cost less than the round trips that keep the order.
	directWriteFrom = 256 << 10
	directReadFrom  = 128 << 10

	maxTransfers = 64 // for one peer, beyond which the caller waits

	stagedPart = 512 << 10 // the next is copied while this one travels
	maxStaged  = 4 << 20
)

// startDirectWrite starts to write src by RMA if that pays, and reports whether it did.
// It may release e.mu for a while. Once src has arrived, it has the event notified.
func (e *Endpoint) startDirectWrite(p *peer, offset int, src []byte, event park.Eventcount) bool {
	if len(src) < directWriteFrom || !e.reaches(p, offset, len(src)) {
		return false
	}
	e.startWrite(p, offset, src, event)
	return true
}

func (e *Endpoint) startWrite(p *peer, offset int, src []byte, event park.Eventcount) {
	done := e.beginTransfer(p)
	e.direct.StartWrite(p.pe, offset, src, func() {
		done()
		// The target has seen no packet, so nothing has woken its waiters. Any record
		// wakes those in Await.
		e.record(p, header{kind: putRecord, offset: offset})
		e.notifyLater(p, event)
	})
}

// startDirectRead is the same for filling dst.
func (e *Endpoint) startDirectRead(p *peer, dst []byte, offset int) bool {
	if len(dst) < directReadFrom || !e.reaches(p, offset, len(dst)) {
		return false
	}
	e.direct.StartRead(p.pe, offset, dst, e.beginTransfer(p))
	return true
}

func (e *Endpoint) reaches(p *peer, offset, size int) bool {
	return e.direct != nil && e.direct.Reaches(p.pe, offset, size)
}

// beginTransfer waits for the earlier records, and counts a transfer as started.
func (e *Endpoint) beginTransfer(p *peer) (done func()) {
	if p.unapplied {
		e.ask(p, request{header: header{kind: getRecord}})
	}
	asked := p.asked
	e.awaitLocked(func() bool { return p.answered >= asked && len(p.complete) < maxTransfers })

	number := p.started
	p.started++
	p.complete = append(p.complete, false)
	e.inFlight.Add(1)
	e.ensureProgress()
	return func() {
		p.complete[number-p.finished] = true
		for len(p.complete) > 0 && p.complete[0] {
			p.complete = slices.Delete(p.complete, 0, 1)
			p.finished++
			e.inFlight.Add(-1)
		}
		e.moved = true
	}
}

// awaitTransfers blocks until the transfers that have started are complete.
func (e *Endpoint) awaitTransfers(p *peer) {
	if started := p.started; p.finished < started {
		e.awaitLocked(func() bool { return p.finished >= started })
	}
}

// writeDirect is startDirectWrite for a blocking call. It hands over the exposed memory's
// own slice, or a copy, so that the caller's does not escape to the Go heap.
func (e *Endpoint) writeDirect(p *peer, offset int, src []byte, event park.Eventcount) bool {
	if len(src) < directWriteFrom || !e.reaches(p, offset, len(src)) {
		return false
	}
	if own, exposed := e.offsetOf(src); exposed {
		e.startWrite(p, offset, e.resolve(own, len(src)), event)
		e.awaitTransfers(p)
	} else {
		e.writeStaged(p, offset, src, event)
	}
	return true
}

// writeStaged costs one copy, where packets would cost three.
func (e *Endpoint) writeStaged(p *peer, offset int, src []byte, event park.Eventcount) {
	bounce := bounceBuffers.Get().(*[]byte)
	defer bounceBuffers.Put(bounce)
	for len(src) > 0 {
		n := min(len(src), maxStaged)
		*bounce = slices.Grow((*bounce)[:0], n)[:n]
		for part := range slices.Chunk(*bounce, stagedPart) {
			copy(part, src)
			e.startWrite(p, offset, part, event)
			src, offset = src[len(part):], offset+len(part)
		}
		e.awaitTransfers(p)
	}
}

// fenceTransfers completes the program's transfers, so that later writes follow them.
func (e *Endpoint) fenceTransfers() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range slices.Clone(e.unconfirmed) {
		e.awaitTransfers(p)
	}
}
