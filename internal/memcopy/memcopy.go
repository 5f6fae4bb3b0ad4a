// Package memcopy copies bulk data.
package memcopy

// Copy is the built-in copy for slices of equal length.
func Copy(dst, src []byte) { copy(dst, src) }
