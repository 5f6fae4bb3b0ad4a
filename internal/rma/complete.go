package rma

import "slices"

// This file orders and completes operations. A PE applies records in order, so the reply to
// a request confirms all the records before it.

// confirmation is what a peer may not have applied yet.
type confirmation struct {
	unapplied bool // a record has written since the last request
	written   bool // likewise, one that Quiet covers
	isCovered bool // the peer is listed in Endpoint.covered
}

// wrote follows each record that writes.
func (e *Endpoint) wrote(p *peer, r remote) {
	p.unapplied = true
	p.written = p.written || r.order.isQuieted()
	e.notifyLater(p, r.notify)
	e.cover(p, r.order)
}

// cover has Quiet look at a peer, if it covers operations of that order.
func (e *Endpoint) cover(p *peer, order Order) {
	if !p.isCovered && order.isQuieted() {
		p.isCovered, e.covered = true, append(e.covered, p)
	}
}

// Flush sends what has been batched, without blocking.
func (e *Endpoint) Flush() {
	if e.transport != nil {
		e.lock()
		defer e.mu.Unlock()
		e.flush()
	}
}

// Fence orders the Relaxed writes to each PE. Records keep their order, so only RMA and a
// Scheduler need to know.
func (e *Endpoint) Fence() {
	if e.transport != nil && e.stream.fenceWork.Load() != 0 {
		e.fence()
	}
}

func (e *Endpoint) fence() {
	e.lock()
	defer e.mu.Unlock()
	if e.scheduler != nil {
		e.scheduler.Fence()
	}
	e.awaitTransfers(e.covered)
}

// Quiet completes the operations on all other nodes, except InOrder ones.
func (e *Endpoint) Quiet() {
	if e.transport != nil {
		e.quiet(func(int) bool { return true })
	}
}

// QuietOn is Quiet for some PEs.
func (e *Endpoint) QuietOn(pes []int) {
	if e.transport != nil {
		e.quiet(func(pe int) bool { return slices.Contains(pes, pe) })
	}
}

func (e *Endpoint) quiet(includes func(pe int) bool) {
	e.lock()
	defer e.mu.Unlock()
	peers := make([]*peer, 0, 16)
	for _, p := range e.covered {
		if includes(p.pe) {
			peers = append(peers, p)
		}
	}
	if len(peers) == 0 {
		return
	}
	if e.scheduler != nil {
		e.awaitHeld(peers)
	}
	if e.pinning != nil {
		e.awaitTransfers(peers) // a write on a card then needs confirming: see direct.go
	}
	for _, p := range peers {
		if p.written {
			e.askToConfirm(p)
		}
	}
	e.complete(peers...)

	// A peer stays listed while it has work in hand, which another goroutine may have
	// started meanwhile, and whose Quiet must find it.
	e.covered = slices.DeleteFunc(e.covered, func(p *peer) bool {
		p.isCovered = p.written || p.replies.pending() > 0 || p.transfers.pending() > 0 || e.scheduler != nil && e.scheduler.Holds(p.pe)
		return !p.isCovered
	})
}

// Complete blocks until the non-blocking InOrder operations on a PE are complete.
func (e *Endpoint) Complete(pe int) {
	if !e.local[pe] {
		p := e.lockFor(pe)
		defer e.mu.Unlock()
		if e.direct != nil { // a write on a card, or one that went partly in packets, has not asked yet
			e.awaitCount(&p.transfers)
			e.awaitRecords(p)
		}
		e.complete(p)
	}
}

func (e *Endpoint) awaitTransfers(peers []*peer) {
	w := newWaiter()
	defer w.free()
	for _, p := range peers {
		p.transfers.enlist(w)
	}
	e.await(w)
}

// complete blocks until the requests and transfers that have started are complete.
func (e *Endpoint) complete(peers ...*peer) {
	w := newWaiter()
	defer w.free()
	for _, p := range peers {
		p.replies.enlist(w)
		p.transfers.enlist(w)
	}
	e.await(w)
}

// Settle blocks until some PEs have applied everything that was sent to them.
func (e *Endpoint) Settle(pes ...int) {
	if e.transport == nil {
		return
	}
	e.lock()
	defer e.mu.Unlock()
	var peers []*peer
	for _, pe := range pes {
		if p := e.byPE[pe]; p != nil {
			peers = append(peers, p)
		}
	}
	e.settle(peers)
}

// SettleAll is Settle for every PE, after which memory that they were sent to may be reused.
func (e *Endpoint) SettleAll() {
	if e.transport != nil {
		e.lock()
		defer e.mu.Unlock()
		e.settle(e.peers)
	}
}

func (e *Endpoint) settle(peers []*peer) {
	e.awaitTransfers(peers) // each write ends in a record
	for _, p := range peers {
		e.askToConfirm(p)
	}
	e.complete(peers...)
}

// Drain blocks until what was sent no longer needs this process to live. Every PE calls it
// as it leaves the job, and may use the endpoint again once it has joined again.
func (e *Endpoint) Drain() {
	if e.transport == nil {
		return
	}
	e.lock()
	defer e.mu.Unlock()
	e.awaitCondition(func() bool {
		return len(e.unsent) == 0 && !slices.ContainsFunc(e.peers, func(p *peer) bool { return p.transfers.pending() > 0 })
	})
	e.transport.Drain(e.onPacket)
	e.step()
}
