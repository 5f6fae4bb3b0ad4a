package groupsync

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/park"
)

// Central is the central-counter barrier, with a counter that is never reset. Its low
// bits count the members that have arrived, and the rest sum their tags. The additions
// form one chain of read-modify-writes, so a member that sees the last also sees what
// every member wrote before its own.
//
// The sum always tells two different tags apart. Three or more can average to one of
// them, whose members then pass while the others report the mismatch.

const (
	// CountBits is the width of the count.
	CountBits = 16
	countMask = 1<<CountBits - 1
)

// count adds the caller to the counter. It reports whether that completed the step, with equal tags.
func (g *Group) count(parity, tag uint32) (passed bool) {
	root, share := g.members[0], uint64(tag)<<CountBits|1
	expected := g.expected[parity] + share*uint64(len(g.members))
	if g.counted {
		share, g.counted = 0, false
	}
	sum := atomic.AddUint64(&root.counters[parity], share)
	g.expected[parity] = expected
	if (sum^expected)&countMask == 0 {
		root.event.Eventcount().Notify()
	}
	return sum == expected
}

func (g *Group) awaitCount(describe func() string) (agreed bool) {
	root := g.members[0]
	counter, expected := &root.counters[g.step%2], g.expected[g.step%2]
	passed := func() bool { return atomic.LoadUint64(counter) == expected }
	if park.Spin(passed) {
		return true
	}
	missing := int((expected - atomic.LoadUint64(counter)) & countMask)
	return park.SpinForOtherCores(missing, passed) || g.await(root, counter, countMask, expected, describe)
}
