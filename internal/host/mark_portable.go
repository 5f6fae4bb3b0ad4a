//go:build !linux || pgasportable

package host

// CompareMark returns the bits in which value differs from the mark, if there is one.
func CompareMark(uint64) (differing uint64, marked bool) { return 0, false }
