package mem

import (
	"sync"

	"github.com/goshmem/goshmem/internal/host"
)

const (
	// From this size on, Go's copy on amd64 may write past the cache. That is
	// right for what the cache cannot hold, and a third slower for what it can.
	bypassFrom = 1 << 20

	// Nothing can preempt a goroutine inside a copy, not even the garbage collector.
	longestCopy = 4 << 20
)

// cachedUpTo keeps source and destination to half of the last-level cache.
var cachedUpTo = sync.OnceValue(func() int { return host.System.LargestCache() / 4 })

// Copy copies between slices of equal length, with no sudden drop in speed at any size.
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

// copyPiece has a function's prologue, where the goroutine can be preempted.
//
//go:noinline
func copyPiece(dst, src []byte, cached bool) {
	if cached {
		CopyCached(dst, src)
	} else {
		copy(dst, src)
	}
}
