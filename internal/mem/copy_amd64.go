//go:build !purego

package mem

import (
	"sync"

	"golang.org/x/sys/cpu"
)

// builtInUsesRepMovs mirrors the runtime's choice: Intel, with fast string moves (ERMS and FSRM).
// Those keep to the cache, given an aligned destination, and beat a vector loop by a sixth.
var builtInUsesRepMovs = sync.OnceValue(func() bool {
	const genuineIntel, fsrm = 0x756e6547, 1 << 4 // "Genu" in leaf 0's EBX; in leaf 7's EDX
	vendor, _ := cpuid(0)
	_, features := cpuid(7)
	return vendor == genuineIntel && cpu.X86.HasERMS && features&fsrm != 0
})

// CopyCached copies between disjoint slices of equal length, through the cache.
func CopyCached(dst, src []byte) {
	head := int(-Address(dst) % 64)        // a store that spans two lines costs double
	body := (len(src) - head) &^ (128 - 1) // the loop moves 128 bytes at a time
	if !cpu.X86.HasAVX2 || body <= 0 {
		copy(dst, src)
		return
	}
	copy(dst, src[:head])
	if builtInUsesRepMovs() {
		copy(dst[head:], src[head:])
		return
	}
	copyAVX2(&dst[head], &src[head], body)
	copy(dst[head+body:], src[head+body:])
}

func cpuid(leaf uint32) (ebx, edx uint32)

//go:noescape
func copyAVX2(dst, src *byte, n int)
