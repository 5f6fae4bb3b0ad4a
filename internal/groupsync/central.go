package groupsync

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/park"
)

// The central algorithm adds to one counter that is never reset. Its low bits
// count arrivals and the rest sum the tags. The additions form one chain of
// read-modify-writes, so who sees the last sees what all wrote before theirs.

const (
	countBits = 16
	countMask = 1<<countBits - 1
)

// count reports whether the caller was the last to arrive, and all tags agreed.
func (g *Group) count(turn, tag uint32) (passed bool) {
	inline.Inner(func() {
		host, share := g.members[0], uint64(tag)<<countBits|1
		expected := g.expected[turn] + share*uint64(len(g.members))
		sum := atomic.AddUint64(&host.counters[turn], share)
		if g.expected[turn], passed = expected, sum == expected; (sum^expected)&countMask == 0 {
			host.gate.Eventcount().Notify()
		}
	})
	return passed
}

func (g *Group) awaitCount(describe func() string) (agreed bool) {
	host := g.members[0]
	counter, expected := &host.counters[g.meeting%2], g.expected[g.meeting%2]
	return park.Spin(func() bool { return atomic.LoadUint64(counter) == expected }) ||
		g.await(host, counter, countMask, expected, describe)
}
