//go:build !pgasportable

package host

import "golang.org/x/sys/unix"

// A process's mark reaches all its descendants, whatever environment and descriptors it gives
// them. It is kept as the soft limit on file locks, which Linux has not enforced since 2.4.25
// and no launcher passes on. With this bit it is also far above any limit that could matter.
const markBit = 1 << 62

// Mark records 62 bits of a value, unless a hard limit on file locks forbids that.
func Mark(value uint64) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) == nil {
		limit.Cur = markBit | value%markBit
		_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &limit)
	}
}

// HasMark reports whether value is the last that this process or an ancestor gave to Mark.
func HasMark(value uint64) bool {
	differing, marked := CompareMark(value)
	return marked && differing == 0
}

// CompareMark returns the bits in which value differs from the mark, if there is one.
func CompareMark(value uint64) (differing uint64, marked bool) {
	var limit unix.Rlimit
	marked = unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) == nil && limit.Cur/markBit == 1
	return (limit.Cur ^ value) % markBit, marked
}
