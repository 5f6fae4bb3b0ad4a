//go:build !amd64 || purego

package mem

// CopyCached copies between disjoint slices of equal length, through the cache.
func CopyCached(dst, src []byte) { copy(dst, src) }
