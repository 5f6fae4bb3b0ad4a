//go:build !purego

package mem

import "golang.org/x/sys/cpu"

// CopyCached copies between disjoint slices of equal length, through the cache.
func CopyCached(dst, src []byte) {
	head := int(-Address(dst) % 64)        // a store that spans two lines costs double
	body := (len(src) - head) &^ (128 - 1) // the loop moves 128 bytes at a time
	if !cpu.X86.HasAVX2 || body <= 0 {
		copy(dst, src)
		return
	}
	copy(dst, src[:head])
	copyAVX2(&dst[head], &src[head], body)
	copy(dst[head+body:], src[head+body:])
}

//go:noescape
func copyAVX2(dst, src *byte, n int)
