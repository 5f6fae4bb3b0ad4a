// Package mem copies bulk data, with no cliff in speed at any size.
package mem

import (
	"sync"

	"github.com/goshmem/goshmem/internal/host"
)

const (
	// From this size on, Go's copy on amd64 may write past the cache. That is
	// right for what the cache cannot hold, and a third slower for what it can.
	bypassFrom = 1 << 20

	// Nothing can stop a goroutine inside a copy, not even the garbage collector.
	longestCopy = 4 << 20
)

// cachedUpTo keeps source and destination to half of the last-level cache.
var cachedUpTo = sync.OnceValue(func() int { return host.System.LargestCache() / 4 })

// Copy is the built-in copy for slices of equal length.
func Copy(dst, src []byte) {
	if len(src) < bypassFrom {
		copy(dst, src)
		return
	}
	copyLarge(dst[:len(src)], src)
}

func copyLarge(dst, src []byte) {
	if Overlap(dst, src) {
		copy(dst, src)
		return
	}
	cached := len(src) <= cachedUpTo()
	for len(src) > 0 {
		n := min(len(src), longestCopy)
		copyPiece(dst[:n], src[:n], cached)
		dst, src = dst[n:], src[n:]
	}
}

// copyPiece has a function's prologue, where the goroutine can be stopped.
//
//go:noinline
func copyPiece(dst, src []byte, cached bool) {
	if cached {
		CopyCached(dst, src)
	} else {
		copy(dst, src)
	}
}
