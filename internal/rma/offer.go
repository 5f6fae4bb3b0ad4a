package rma

import "github.com/goshmem/goshmem/internal/alloc"

// A card reaches only memory that is pinned, and pinned pages must not go back to the system. So whoever
// hands out a PE's memory tells its endpoint. What is not offered is still reached, in packets.

// Offer allows RDMA to an allocation at a global offset, until Withdraw. It reports whether that
// matters, which is the same on all PEs for one size.
func (e *Endpoint) Offer(block alloc.Block) bool {
	if !e.isWorthPinning(block) {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pinning.Offer(block)
	return true
}

func (e *Endpoint) isWorthPinning(block alloc.Block) bool {
	return e.pinning != nil && block.Size >= e.directFrom.signalled
}

// Withdraw undoes the offers within a block, and blocks until no card can reach them. That takes a
// round trip to the PEs that have used them.
func (e *Endpoint) Withdraw(block alloc.Block) {
	if !e.isWorthPinning(block) {
		return
	}
	w := newWaiter()
	defer w.free()
	e.lock()
	defer e.mu.Unlock()
	w.pending = e.pinning.Withdraw(block, func() { e.release(w) })
	e.await(w)
}
