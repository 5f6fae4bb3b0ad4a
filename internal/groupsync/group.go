// Package groupsync is the synchronisation under every barrier and collective.
//
// At a meeting each member arrives with a tag that stands for the call it makes,
// and may leave a short note for the others. Nobody passes until all have
// arrived with the same tag; then each may read every note.
//
// A member can be one meeting ahead of another but never two, since the next
// meeting needs everyone. So flags and notes exist twice and meetings use them
// in turn: a note stays readable until its reader arrives at the next meeting.
package groupsync

import (
	"context"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// Algorithm is a way to learn that all have arrived.
type Algorithm int

// The algorithms.
const (
	Central Algorithm = iota
	Dissemination
)

// Best returns the faster algorithm. Where PEs take turns on the cores, each
// round of dissemination costs everyone a turn, and the counter needs only one.
func Best(crowded bool) Algorithm {
	if crowded {
		return Central
	}
	return Dissemination
}

// MaxMembers is the largest group.
const MaxMembers = 4096

// PayloadSize is the size of a note. Its first 56 bytes share the flag's cache line.
const PayloadSize = 504

// Payload is what a member leaves for the others. It is aligned to 8 bytes.
type Payload [PayloadSize]byte

// Flags is one member's shared memory. It starts zeroed, aligned to 128 bytes,
// since processors fetch cache lines in pairs.
type Flags struct {
	first [2]struct {
		flag uint64
		note Payload
	}
	later [2][maxRounds - 1]struct {
		flag uint64
		_    [120]byte
	}
	counters [2]uint64 // member 0's serve the group
	_        [112]byte

	// The gate is for sleepers on any of the above. Beside a flag, a look at it
	// would fetch back the line that a reader has just taken.
	gate park.EventcountStorage
	_    [120]byte
}

// raise sets one of f's flags.
func (f *Flags) raise(flag *uint64, word uint64) {
	inline.Inner(func() {
		mem.StoreRelease(flag, word)
		mem.FullFence() // between the store and the look at the bell: see park.Eventcount
		f.gate.Eventcount().Notify()
	})
}

// await blocks until the masked bits of one of owner's flags are those of want,
// and reports whether all are. The caller has spun already.
func (g *Group) await(owner *Flags, flag *uint64, mask, want uint64, describe func() string) (equal bool) {
	_ = park.Until(context.Background(), owner.gate.Eventcount(), func() bool { // never cancelled
		different := atomic.LoadUint64(flag) ^ want
		equal = different == 0
		return different&mask == 0 || g.isPair && g.wentAstray(flag)
	}, describe)
	return equal
}

// Group is one member's view of a group. One goroutine at a time may use it.
type Group struct {
	algorithm Algorithm
	own       *Flags
	members   []*Flags
	isPair    bool   // of two that disseminate: see Barrier
	meeting   uint32 // how many this member has arrived at

	partners [2][]partner // dissemination: whom to wait for, in even and odd meetings
	stamps   [2]uint64    // dissemination: what flags show in the latest of each
	expected [2]uint64    // central: each counter's value once all have arrived
}

// New returns member rank's view of a group whose memory flags locates.
func New(algorithm Algorithm, rank, size int, flags func(member int) *Flags) *Group {
	g := &Group{algorithm: algorithm, own: flags(rank), members: make([]*Flags, size)}
	g.isPair = algorithm == Dissemination && size == 2
	for member := range g.members {
		g.members[member] = flags(member)
	}
	if algorithm == Dissemination {
		g.partners = [2][]partner{g.partnersOf(rank, 0), g.partnersOf(rank, 1)}
	}
	return g
}

// NextPayload returns the caller's note for the next meeting. It holds old bytes.
func (g *Group) NextPayload() *Payload { return &g.own.first[(g.meeting+1)%2].note }

// Payload returns a member's note from the last meeting.
func (g *Group) Payload(member int) *Payload { return &g.members[member].first[g.meeting%2].note }

// Steps counts the meetings so far, modulo 2³².
func (g *Group) Steps() uint32 { return g.meeting }

// Arrive announces the caller, without blocking. It is a full fence.
func (g *Group) Arrive(tag uint32) {
	inline.Middle(func() {
		mem.RaceRelease()
		meeting := g.meeting + 1
		if g.algorithm == Central {
			g.count(meeting%2, tag)
		} else {
			// The low half counts this flag's own uses, so an old stamp is never the new one.
			stamp := uint64(tag)<<32 | (g.stamps[meeting%2]+1)&usesMask
			g.own.raise(&g.own.first[meeting%2].flag, stamp)
			g.stamps[meeting%2] = stamp
		}
		g.meeting = meeting
	})
}

// Wait blocks until all have arrived, and reports whether their tags agree. What
// members wrote before arriving is then visible. After a disagreement the group
// is useless, and some members may never return.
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
