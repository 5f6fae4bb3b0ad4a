// Package groupsync is the synchronisation under every barrier and collective.
//
// In a sync step each member arrives with a tag, a hash of the call that it is making,
// and may leave a short inline payload for the others. Nobody passes until all have
// arrived with the same tag; then each may read every payload.
//
// A member can be one step ahead of another but never two, since the next step needs
// everyone. So flags and payloads are double-buffered by the step's parity, and a
// payload stays readable until its reader arrives at the next step.
package groupsync

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
)

// Algorithm is a way to learn that all have arrived.
type Algorithm int

// The algorithms.
const (
	Central Algorithm = iota
	Dissemination
)

// Best returns the faster algorithm. Where PEs outnumber cores, every PE must be
// scheduled once for each round of dissemination, but only once for the counter.
func Best(oversubscribed bool) Algorithm {
	if oversubscribed {
		return Central
	}
	return Dissemination
}

// MaxMembers is the largest group.
const MaxMembers = rma.MaxPEs

// PayloadSize is the size of a Payload. Its first 56 bytes share the flag's cache line.
const PayloadSize = 504

// Payload is what a member leaves for the others. It is aligned to 8 bytes.
type Payload [PayloadSize]byte

// Flags is one member's shared memory. It starts zeroed, aligned to 128 bytes,
// since processors fetch cache lines in pairs.
type Flags struct {
	first [2]struct {
		flag    uint64
		payload Payload
	}
	later [2][maxRounds - 1]struct {
		flag uint64
		_    [120]byte
	}
	counters [2]uint64 // member 0's serve the group
	widths   [2]int    // of the payloads, where they go to other nodes
	_        [96]byte

	// This serves waiters on any of the above. If it lay beside a flag, loading it
	// would fetch back the line that a reader has just taken.
	event park.EventcountStorage
	_     [120]byte

	claims [2]Claim
}

// Payload returns the payload for a step.
func (f *Flags) Payload(step uint32) *Payload { return &f.first[step%2].payload }

// set stores word in one of f's flags, and wakes its waiters.
func (f *Flags) set(flag *uint64, word uint64) {
	inline.Inner(func() {
		mem.StoreRelease(flag, word)
		mem.FullFence() // between the store and Notify's load: see park.Eventcount
		f.event.Eventcount().Notify()
	})
}

// await blocks until the masked bits of one of owner's flags are those of want,
// and reports whether all are. The caller has spun already.
func (g *Group) await(owner *Flags, flag *uint64, mask, want uint64, describe func() string) (equal bool) {
	park.Wait(diag.InCollective, owner.event.Eventcount(), func() bool {
		different := atomic.LoadUint64(flag) ^ want
		equal = different == 0
		return different&mask == 0 || g.isPair && g.peerUsedOtherProtocol(flag)
	}, describe)
	return equal
}

// Group is one member's view of a group. One goroutine at a time may use it.
type Group struct {
	algorithm Algorithm
	rank      int
	own       *Flags
	members   []*Flags
	isPair    bool   // two members that use dissemination: see Barrier
	counted   bool   // C has added this member to the next step's counter: see Pin
	step      uint32 // how many steps this member has arrived at
	claims    uint64 // how many calls have begun with NextClaim

	partners [2][]partner // dissemination: whom to wait for, by parity
	signals  [2]uint64    // dissemination: the flags' latest value, by parity
	expected [2]uint64    // central: each counter's value once all have arrived
}

// New returns member rank's view of a group in which flags finds each member's memory.
func New(algorithm Algorithm, rank, size int, flags func(member int) *Flags) *Group {
	g := &Group{algorithm: algorithm, rank: rank, own: flags(rank), members: make([]*Flags, size)}
	g.isPair = algorithm == Dissemination && size == 2
	for member := range g.members {
		g.members[member] = flags(member)
	}
	if algorithm == Dissemination {
		g.partners = [2][]partner{g.partnersOf(rank, 0), g.partnersOf(rank, 1)}
	}
	return g
}

// Rank returns the caller's place in the group.
func (g *Group) Rank() int { return g.rank }

// NextPayload returns the caller's payload for the next step. It holds old bytes.
func (g *Group) NextPayload() *Payload { return g.own.Payload(g.step + 1) }

// Payload returns a member's payload from the last step.
func (g *Group) Payload(member int) *Payload { return g.members[member].Payload(g.step) }

// Steps counts the sync steps so far, modulo 2³².
func (g *Group) Steps() uint32 { return g.step }

// Arrive announces the caller, without blocking. It is a full fence.
func (g *Group) Arrive(tag uint32) {
	inline.Middle(func() {
		mem.RaceRelease()
		step := g.step + 1
		if g.algorithm == Central {
			g.count(step%2, tag)
		} else {
			// The sequence number counts this flag's own uses, so no old value equals the new one.
			signal := uint64(tag)<<32 | (g.signals[step%2]+1)&sequenceMask
			g.own.set(&g.own.first[step%2].flag, signal)
			g.signals[step%2] = signal
		}
		g.step = step
	})
}

// Wait blocks until all have arrived, and reports whether their tags agree. What
// members wrote before arriving is then visible. After a disagreement the group
// is unusable, and some members may never return.
func (g *Group) Wait(describe func() string) (agreed bool) {
	inline.Middle(func() {
		if g.algorithm == Central {
			agreed = g.awaitCount(describe)
		} else {
			agreed = g.disseminate(describe)
		}
		mem.RaceAcquire()
	})
	return agreed
}
