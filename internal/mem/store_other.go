//go:build !amd64

package fence

import "sync/atomic"

// Store writes x to a word after all earlier accesses.
func Store(word *uint64, x uint64) { atomic.StoreUint64(word, x) }
