package rendezvous

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/sleep"
)

// The central algorithm adds to one counter that is never reset. Its low bits
// count arrivals and the rest sum the tags. The additions form one chain of
// read-modify-writes, so who sees the last sees what all wrote before theirs.

const (
	countBits = 16
	countMask = 1<<countBits - 1
)

func (g *Group) count(turn, tag uint32) {
	share := uint64(tag)<<countBits | 1
	g.expected[turn] += share * uint64(len(g.members))
	host := g.members[0]
	if atomic.AddUint64(&host.counters[turn], share)&countMask == g.expected[turn]&countMask {
		host.gate.Bell().Ring()
	}
}

func (g *Group) awaitCount(describe func() string) (agreed bool) {
	host := g.members[0]
	counter, expected := &host.counters[g.meeting%2], g.expected[g.meeting%2]
	return sleep.Spin(func() bool { return atomic.LoadUint64(counter) == expected }) ||
		host.await(counter, countMask, expected, describe)
}
