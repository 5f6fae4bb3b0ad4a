//go:build !purego

package mem

// AtomicXor32 flips bits with one locked instruction. A compare-and-swap loop
// would fetch the cache line twice: once to read and once to write.
//
//go:noescape
func AtomicXor32(word *uint32, bits uint32)

// AtomicXor64 is AtomicXor32 for a 64-bit word.
//
//go:noescape
func AtomicXor64(word *uint64, bits uint64)

// PrefetchForWrite starts to fetch a cache line that is about to be changed.
//
//go:noescape
func PrefetchForWrite(p *byte)
