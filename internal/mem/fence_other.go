//go:build !amd64 && !arm64

package mem

import "sync/atomic"

// AcquireFence orders earlier loads before later loads and stores.
func AcquireFence() { FullFence() }

// FullFence orders all earlier accesses before all later ones.
func FullFence() {
	// Nothing earlier passes the store, nothing later passes the load, and
	// sequentially consistent operations do not pass each other.
	var word uint32
	atomic.StoreUint32(&word, 0)
	atomic.LoadUint32(&word)
}
