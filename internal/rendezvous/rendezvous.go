// Package rendezvous is the synchronisation under every barrier and collective.
//
// At a meeting each member arrives with a tag that stands for the call it makes,
// and may leave a short note for the others. Nobody passes until all have
// arrived with the same tag; then each may read every note.
//
// A member can be one meeting ahead of another but never two, since the next
// meeting needs everyone. So flags and notes exist twice and meetings use them
// in turn: a note stays readable until its reader arrives at the next meeting.
package rendezvous

import (
	"context"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/fence"
	"github.com/goshmem/goshmem/internal/race"
	"github.com/goshmem/goshmem/internal/sleep"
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

// NoteSize is the size of a note. Its first 48 bytes share the flag's cache line.
const NoteSize = 496

// Note is what a member leaves for the others. It is aligned to 16 bytes.
type Note [NoteSize]byte

// Flags is one member's shared memory. It starts zeroed, aligned to 128 bytes.
type Flags struct {
	first [2]struct {
		flag
		note Note
	}
	later [2][maxRounds - 1]struct {
		flag
		_ [112]byte // processors fetch cache lines in pairs
	}
	counters [2]flag // member 0's serve the group
	_        [96]byte
}

type flag struct {
	word uint64
	gate sleep.Gate
}

func (f *flag) load() uint64 { return atomic.LoadUint64(&f.word) }

// await blocks until the masked word equals want, and returns the whole word.
func (f *flag) await(mask, want uint64, describe func() string) (word uint64) {
	ready := func() bool {
		word = f.load()
		return word&mask == want
	}
	if !sleep.Spin(ready) {
		_ = sleep.Until(context.Background(), f.gate.Bell(), ready, describe) // never cancelled
	}
	return word
}

// Group is one member's view of a group. One goroutine at a time may use it.
type Group struct {
	algorithm Algorithm
	size      int
	own       *Flags
	flags     func(member int) *Flags
	meeting   uint32 // how many this member has arrived at
	tag       uint32

	partners [][]*Flags // dissemination: whom to wait for, by round
	counters *[2]flag   // central
	expected [2]uint64  // central: each counter's value once all have arrived
}

// New returns member rank's view of a group whose memory flags locates.
func New(algorithm Algorithm, rank, size int, flags func(member int) *Flags) *Group {
	g := &Group{algorithm: algorithm, size: size, own: flags(rank), flags: flags}
	if algorithm == Central {
		g.counters = &flags(0).counters
	} else {
		g.partners = partners(rank, size, flags)
	}
	return g
}

// Draft returns the caller's note for the next meeting. It holds old bytes.
func (g *Group) Draft() *Note { return &g.own.first[(g.meeting+1)%2].note }

// Note returns a member's note from the last meeting.
func (g *Group) Note(member int) *Note { return &g.flags(member).first[g.meeting%2].note }

// Meetings counts the meetings so far, modulo 2³².
func (g *Group) Meetings() uint32 { return g.meeting }

// Arrive announces the caller, without blocking. It is a full fence.
func (g *Group) Arrive(tag uint32) {
	race.Release()
	g.meeting++
	g.tag = tag
	if g.algorithm == Central {
		g.count()
	} else {
		g.post(&g.own.first[g.meeting%2].flag)
	}
}

// Wait blocks until all have arrived, and reports whether their tags agree. What
// members wrote before arriving is then visible. After a disagreement the group
// is useless, and some members may never return.
func (g *Group) Wait(describe func() string) (agreed bool) {
	if g.algorithm == Central {
		agreed = g.awaitCount(describe)
	} else {
		agreed = g.disseminate(describe)
	}
	race.Acquire()
	return agreed
}

// post raises one of the caller's flags.
func (g *Group) post(f *flag) {
	fence.Store(&f.word, g.stamp())
	fence.Full() // between the store and the look at the bell: see sleep.Bell
	f.gate.Bell().Ring()
}
