// Package barrier offers barriers on atomic flags in symmetric memory that the
// caller hands in. Use it to choose the algorithm, or to do work between arriving
// and waiting; otherwise the Barrier methods of package pgas are simpler.
//
// Arriving completes the caller's puts, as Quiet does. When Wait returns, all that
// any member wrote before it arrived is visible.
package barrier

import (
	"fmt"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/symheap"
)

// Algorithm is a way for members to learn that all have arrived. Members on several
// nodes always use a counter, so that no member's Wait depends on another's calling Wait.
type Algorithm int

// The algorithms.
const (
	// Auto is Central where PEs outnumber cores, and otherwise Dissemination.
	Auto Algorithm = iota
	// Central has all members add to one counter and watch it.
	Central
	// Dissemination has each member raise a flag on a cache line of its own and
	// watch those of up to 7 others, in ⌈log₈ n⌉ rounds.
	Dissemination
)

// Words returns the length of the array that a barrier needs on each member.
func Words() int { return mem.Size[groupsync.Flags]() / 8 }

// Barrier is one member's end of a barrier. One goroutine at a time may use it.
type Barrier struct {
	group   protocol
	own     symheap.Array[uint64]
	size    int
	arrived bool
}

// protocol is a groupsync.Group, or its stand-in for members on several nodes.
type protocol interface {
	Arrive(tag uint32)
	Wait(describe func() string) (agreed bool)
}

// New returns the end of member rank, in a barrier of size members. The function
// flags returns a member's copy of an array of at least [Words] zeros, which
// nothing else may use; where the members are all PEs, it is that array's On
// method. All members must pass the same algorithm and size. New does not block.
func New(algorithm Algorithm, rank, size int, flags func(member int) symheap.Array[uint64]) *Barrier {
	if rank < 0 || rank >= size || size > groupsync.MaxMembers {
		panic(fmt.Sprintf("barrier: New: no rank %d among %d members, of at most %d", rank, size, groupsync.MaxMembers))
	}
	arrays, oneNode := make([]symheap.Array[uint64], size), true
	for member := range arrays {
		arrays[member] = flags(member)
		_, direct := arrays[member].Direct() // a zero handle panics before a job is assumed
		oneNode = oneNode && direct
		if handle.Array[uint64](arrays[member]).First().Object().PerNode {
			panic("barrier: New: each member needs flags of its own, so they cannot be allocated with PerNode")
		}
		if words := arrays[member].Len(); words < Words() {
			panic(fmt.Sprintf("barrier: New: member %d has %d words of flags and needs %d", member, words, Words()))
		}
	}
	// Members on the flags' node would take themselves for all, and choose another protocol.
	if _, direct := arrays[rank].Direct(); !direct {
		panic(fmt.Sprintf("barrier: New: the flags of member %d are on another node: give each member flags on its own PE", rank))
	}
	resolved, b := algorithm.resolve(), &Barrier{own: arrays[rank], size: size}
	if !oneNode {
		b.group = newCounter(arrays, rank)
		return b
	}
	b.group = groupsync.New(resolved, rank, size, func(member int) *groupsync.Flags {
		words, _ := arrays[member].Direct()
		return mem.At[groupsync.Flags](mem.Bytes(words))
	})
	return b
}

func (a Algorithm) resolve() groupsync.Algorithm {
	switch a {
	case Auto:
		return groupsync.Best(job.Current.Oversubscribed)
	case Central:
		return groupsync.Central
	case Dissemination:
		return groupsync.Dissemination
	}
	panic(fmt.Sprintf("barrier: New: algorithm %d is none of Auto, Central and Dissemination", int(a)))
}

// Arrive tells the others that the caller is here, and does not block. Wait must
// follow. With Dissemination among more than 8 members, others may also have to
// wait until the caller has entered Wait.
func (b *Barrier) Arrive() {
	if b.arrived {
		panic("barrier: Arrive: called twice without Wait")
	}
	b.own.Direct() // panics if the flags were freed
	b.arrived = true
	job.Current.RMA.Quiet()
	if profile.Observed() {
		b.recordArrival()
	}
	b.group.Arrive(uint32(b.size)) // the tag, so that a member with too small a size does not pass early
}

// Wait blocks until all members have arrived.
func (b *Barrier) Wait() {
	if !b.arrived {
		panic("barrier: Wait: called without Arrive")
	}
	const kind = "barrier.Wait"
	call := profile.Begin(kind)
	b.arrived = false
	if !b.group.Wait(func() string { return kind }) {
		panic("barrier: Wait: members gave New different sizes, or the flags were not zero, or something else has written to them")
	}
	diag.NoteProgress()
	if call != nil {
		call.Peer = b.straggler()
		call.Finish()
	}
}

// arrival is a member's payload, if anybody observes and the members share a node.
type arrival struct {
	at time.Duration
	pe int
}

func (b *Barrier) recordArrival() {
	if group, ok := b.group.(*groupsync.Group); ok {
		*mem.At[arrival](group.NextPayload()[:]) = arrival{host.Now(), job.Current.Rank}
	}
}

// straggler returns the PE that arrived last, or profile.None.
func (b *Barrier) straggler() int {
	last := arrival{pe: profile.None}
	if group, ok := b.group.(*groupsync.Group); ok {
		for member := range b.size {
			if a := *mem.At[arrival](group.Payload(member)[:]); a.at > last.at {
				last = a
			}
		}
	}
	return last.pe
}

// Sync is Arrive and then Wait.
func (b *Barrier) Sync() {
	b.Arrive()
	b.Wait()
}
