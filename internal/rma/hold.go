package rma

import "slices"

// This file hands Relaxed operations to a Scheduler. All of it runs with e.mu held.

// holds reports whether a Scheduler decides when an operation starts.
func (e *Endpoint) holds(r remote) bool { return e.scheduler != nil && r.order == Relaxed }

func (e *Endpoint) hold(p *peer, write func()) {
	e.cover(p, Relaxed)
	e.scheduler.HoldWrite(p.pe, write)
	e.ensureProgress()
}

func (e *Endpoint) holdRecord(p *peer, r remote, h head, value uint64, body []byte) {
	e.hold(p, func() {
		copy(e.record(p, h, value, len(body)), body)
		e.wrote(p, r)
	})
}

func (e *Endpoint) holdUpdate(p *peer, r remote, a Atomic) {
	e.hold(p, func() {
		e.recordAtomic(p, updateRecord, r.offset, a)
		e.wrote(p, r)
	})
}

func (e *Endpoint) holdFetch(p *peer, r remote, a Atomic, dst []byte) {
	e.hold(p, func() { e.askToFetch(p, r, a, dst) })
}

func (e *Endpoint) holdPut(p *peer, r remote, src []byte) {
	e.hold(p, func() { e.recordPut(p, r, src) })
}

// holdPuts reads each part of src only as it starts.
func (e *Endpoint) holdPuts(p *peer, r remote, src []byte) {
	for part := range slices.Chunk(src, maxBody) {
		e.throttle(p)
		e.holdPut(p, r, part)
		r.offset += len(part)
	}
}

func (e *Endpoint) holdGets(p *peer, dst []byte, offset int) {
	e.scheduler.HoldRead(p.pe, func() {
		for part := range slices.Chunk(dst, maxBody) {
			e.askForPart(p, part, offset)
			offset += len(part)
		}
	})
}

// awaitHeld blocks until all that the scheduler holds for some peers has started.
func (e *Endpoint) awaitHeld(peers []*peer) {
	w := newWaiter()
	defer w.free()
	w.pending = len(peers)
	for _, p := range peers {
		e.scheduler.Quiet(p.pe, func() { e.release(w) })
	}
	e.ensureProgress()
	e.await(w)
}
