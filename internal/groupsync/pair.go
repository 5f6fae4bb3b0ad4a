package groupsync

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// Barrier is Arrive and Wait, for a meeting whose notes are seldom read. Two members
// then meet on the counter, which moves one cache line where flags move two. Either
// all members call Barrier for a meeting or none, or else they disagree.
func (g *Group) Barrier(tag uint32, describe func() string) (agreed bool) {
	if !g.isPair {
		g.Arrive(tag)
		return g.Wait(describe)
	}
	mem.RaceRelease()
	turn := (g.meeting + 1) % 2
	agreed = g.count(turn, tag)
	if g.meeting++; !agreed { // spinning here spares a call
		host := g.members[0]
		counter, expected := &host.counters[turn], g.expected[turn]
		agreed = park.Spin(func() bool { return atomic.LoadUint64(counter) == expected }) ||
			g.await(host, counter, countMask, expected, describe)
	}
	mem.RaceAcquire()
	return agreed
}

// wentAstray reports whether the other of a pair has come to this meeting in the
// other way than the caller, who waits for the given word. Whichever of the two
// comes second sees so, and thus no bell is needed.
func (g *Group) wentAstray(awaited *uint64) bool {
	turn := g.meeting % 2
	counter := &g.members[0].counters[turn]
	if awaited == counter {
		return uint32(atomic.LoadUint64(g.partners[turn][0].flag)) != uint32(g.stamps[turn])
	}
	return atomic.LoadUint64(counter) != g.expected[turn]
}
