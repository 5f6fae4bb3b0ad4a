package mem

import "sync/atomic"

// x86 reorders only a store with a later load, so the other fences need stop
// nothing but the compiler, which an atomic load does.
var untouched uint32

// ReleaseFence orders earlier loads and stores before later stores.
func ReleaseFence() { atomic.LoadUint32(&untouched) }

// AcquireFence orders earlier loads before later loads and stores.
func AcquireFence() { atomic.LoadUint32(&untouched) }

// FullFence orders all earlier accesses before all later ones.
func FullFence() {
	// A locked instruction on the stack is cheaper than MFENCE.
	var word uint32
	atomic.AddUint32(&word, 0)
}

// StoreRelease writes x to a word after all earlier accesses. Unlike atomic.StoreUint64,
// it does not wait for the cache line, so later loads may pass it.
func StoreRelease(word *uint64, x uint64) {
	ReleaseFence()
	*word = x
}
