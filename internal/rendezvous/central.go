package rendezvous

import "sync/atomic"

// The central algorithm adds to one counter that is never reset. Its low bits
// count arrivals and the rest sum the tags. The additions form one chain of
// read-modify-writes, so who sees the last sees what all wrote before theirs.

const (
	countBits = 16
	countMask = 1<<countBits - 1
)

func (g *Group) count() {
	turn := g.meeting % 2
	share := uint64(g.tag)<<countBits | 1
	g.expected[turn] += share * uint64(g.size)
	counter := &g.counters[turn]
	if atomic.AddUint64(&counter.word, share)&countMask == g.expected[turn]&countMask {
		counter.gate.Bell().Ring()
	}
}

func (g *Group) awaitCount(describe func() string) (agreed bool) {
	turn := g.meeting % 2
	return g.counters[turn].await(countMask, g.expected[turn]&countMask, describe) == g.expected[turn]
}
