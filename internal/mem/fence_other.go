//go:build !amd64 && !arm64

package fence

import "sync/atomic"

// Release orders earlier loads and stores before later stores.
func Release() { Full() }

// Acquire orders earlier loads before later loads and stores.
func Acquire() { Full() }

// Full orders all earlier accesses before all later ones.
func Full() {
	// Nothing earlier passes the store, nothing later passes the load, and
	// sequentially consistent operations do not pass each other.
	var word uint32
	atomic.StoreUint32(&word, 0)
	atomic.LoadUint32(&word)
}
