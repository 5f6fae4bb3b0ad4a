package fence

import "sync/atomic"

// x86 reorders only a store with a later load, so the other fences need stop
// nothing but the compiler, which an atomic load does.
var untouched uint32

// Release orders earlier loads and stores before later stores.
func Release() { atomic.LoadUint32(&untouched) }

// Acquire orders earlier loads before later loads and stores.
func Acquire() { atomic.LoadUint32(&untouched) }

// Full orders all earlier accesses before all later ones.
func Full() {
	// A locked instruction on the stack is cheaper than MFENCE.
	var word uint32
	atomic.AddUint32(&word, 0)
}

// Store writes x to a word after all earlier accesses. Unlike atomic.StoreUint64,
// it does not wait for the cache line, so later loads may pass it.
func Store(word *uint64, x uint64) {
	Release()
	*word = x
}
