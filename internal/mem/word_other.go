//go:build !amd64 || purego

package mem

import "sync/atomic"

// AtomicXor32 flips bits atomically.
func AtomicXor32(word *uint32, bits uint32) {
	for old := atomic.LoadUint32(word); !atomic.CompareAndSwapUint32(word, old, old^bits); {
		old = atomic.LoadUint32(word)
	}
}

// AtomicXor64 is AtomicXor32 for a 64-bit word.
func AtomicXor64(word *uint64, bits uint64) {
	for old := atomic.LoadUint64(word); !atomic.CompareAndSwapUint64(word, old, old^bits); {
		old = atomic.LoadUint64(word)
	}
}

// PrefetchForWrite is a hint that plain Go cannot give.
func PrefetchForWrite(*byte) {}
