package pario

import (
	"math/bits"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/rma"
)

// coverage has a bit for each byte of a cycle buffer, set where it holds data.
type coverage []uint64

// mark may run on several members at once.
func (c coverage) mark(from, n int) {
	for n > 0 {
		word, mask, count := firstWord(from, n)
		if count == 64 {
			c[word] = mask // needs no atomic: this covers any bits that others set
		} else {
			atomic.OrUint64(&c[word], mask)
		}
		from, n = from+count, n-count
	}
}

// firstWord returns the word in which a range of bits starts, and the range's bits there.
func firstWord(from, n int) (word uint, mask uint64, count int) {
	bit := uint(from) % 64
	count = min(n, 64-int(bit))
	return uint(from) / 64, ^uint64(0) >> uint(64-count) << bit, count
}

// remoteMarks marks a coverage on another node. It sends one atomic for each word,
// however many pieces share it.
type remoteMarks struct {
	rma     *rma.Endpoint
	pe      int
	covered coverage
	word    uint
	unsent  uint64 // bits of that word
}

func (m *remoteMarks) mark(from, n int) {
	for n > 0 {
		word, mask, count := firstWord(from, n)
		if word != m.word {
			m.flush()
		}
		m.word, m.unsent = word, m.unsent|mask
		from, n = from+count, n-count
	}
}

func (m *remoteMarks) flush() {
	if m.unsent != 0 {
		m.rma.Apply(m.pe, &m.covered[m.word], rma.Atomic{Op: rma.Or, Value: m.unsent})
		m.unsent = 0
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
