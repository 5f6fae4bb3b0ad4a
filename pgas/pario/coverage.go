package pario

import (
	"math/bits"
	"sync/atomic"
)

// coverage has a bit for each byte of a cycle buffer, set where it holds data.
type coverage []uint64

// mark may run on several members at once.
func (c coverage) mark(from, n int) {
	for n > 0 {
		word, bit := &c[uint(from)/64], uint(from)%64
		count := min(n, 64-int(bit))
		if count == 64 {
			*word = ^uint64(0) // needs no atomic: this covers any bits that others set
		} else {
			atomic.OrUint64(word, (1<<uint(count)-1)<<bit)
		}
		from, n = from+count, n-count
	}
}

// runs yields the bounds of each run of set bits.
func (c coverage) runs(yield func(from, to int) bool) {
	for from := c.next(0, 0); from < 64*len(c); {
		to := c.next(from, ^uint64(0))
		if !yield(from, to) {
			return
		}
		from = c.next(to, 0)
	}
}

// next returns the index of the first bit at or after from that differs from same, or the end.
func (c coverage) next(from int, same uint64) int {
	for ; from < 64*len(c); from = from&^63 + 64 {
		if different := (c[from/64] ^ same) >> (from % 64); different != 0 {
			return from + bits.TrailingZeros64(different)
		}
	}
	return 64 * len(c)
}
