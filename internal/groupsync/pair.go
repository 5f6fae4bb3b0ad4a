package groupsync

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/mem"
)

// Barrier is Arrive and Wait, for a step whose payloads are seldom read. Two members
// then use the counter, which moves one cache line where flags move two. If only some
// members call Barrier for a step, it counts as a mismatch of tags.
func (g *Group) Barrier(tag uint32, describe func() string) (agreed bool) {
	if !g.isPair {
		g.Arrive(tag)
		return g.Wait(describe)
	}
	mem.RaceRelease()
	g.step++
	passed := g.count(g.step%2, tag)
	agreed = passed || g.awaitCount(describe)
	mem.RaceAcquire()
	return agreed
}

// peerUsedOtherProtocol detects mismatched calls in a pair. Barrier signals on the counter
// and Arrive on flags, so each member would otherwise wait for ever on its awaited word.
// The member that arrives second sees the other's signal, so no wake-up is needed.
func (g *Group) peerUsedOtherProtocol(awaited *uint64) bool {
	parity := g.step % 2
	counter := &g.members[0].counters[parity]
	if awaited == counter {
		return uint32(atomic.LoadUint64(g.partners[parity][0].flag)) != uint32(g.signals[parity])
	}
	return atomic.LoadUint64(counter) != g.expected[parity]
}
