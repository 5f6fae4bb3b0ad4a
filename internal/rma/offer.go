package rma

import "github.com/goshmem/goshmem/internal/alloc"

// A card reaches only memory that is pinned, and pinned pages must not go back to the system. So whoever
// hands out a PE's memory tells its endpoint. What is not offered is still reached, in packets.

// Offer allows RDMA to an allocation at a global offset, until Withdraw. It reports whether that
// matters, which is the same on all PEs for one size.
func (e *Endpoint) Offer(block alloc.Block) bool {
	if !e.MayPin(block) {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pinning.Offer(block)
	return true
}

// MayPin reports whether Offer and Withdraw do anything for a block of that size.
func (e *Endpoint) MayPin(block alloc.Block) bool {
	return e.pinning != nil && block.Size >= e.directFrom.signalled
}

// Withdraw undoes the offers within a block, and blocks until no card can reach them. That takes a
// round trip to the PEs that have used them.
func (e *Endpoint) Withdraw(block alloc.Block) {
	if !e.MayPin(block) {
		return
	}
	w := newWaiter()
	defer w.free()
	e.lock()
	defer e.mu.Unlock()
	w.pending = e.pinning.Withdraw(block, func() { e.release(w) })
	if w.pending > 0 {
		e.ensureProgress() // if no peer has a key, no frame will come to end its wait
		e.await(w)
	}
}
