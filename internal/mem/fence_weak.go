//go:build !amd64

package mem

import "sync/atomic"

// ReleaseFence orders earlier loads and stores before later stores.
func ReleaseFence() { FullFence() }

// StoreRelease writes x to a word after all earlier accesses.
func StoreRelease(word *uint64, x uint64) { atomic.StoreUint64(word, x) }
