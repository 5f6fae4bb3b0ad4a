package groupsync

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/park"
)

// In round r of the dissemination barrier a member sets its flag and waits for those
// of the members 1, 2, … radix-1 times radix^r ranks below it. It has then heard,
// directly or not, from the radix^(r+1) members at and below its rank. Setting a
// flag releases and reading one acquires, so the order carries along each chain.
//
// A flag holds the tag in its high half and a sequence number in its low half. A member
// that reads a different tag goes no further, so one that finishes has the tag of all.

const (
	// The flags of a round are independent, so a core fetches them at once. Up to
	// radix members need one round, which brings each payload with its flag.
	radix     = 8
	maxRounds = 4 // radix^maxRounds >= MaxMembers

	sequenceMask = 1<<32 - 1
)

// partner is a flag to wait for, and one of the caller's to set first if that
// starts a new round.
type partner struct {
	owner          *Flags
	flag, setFirst *uint64
}

func (g *Group) partnersOf(rank, parity int) (partners []partner) {
	size := len(g.members)
	for round, stride := 0, 1; stride < size; round, stride = round+1, stride*radix {
		for distance := stride; distance < min(size, stride*radix); distance += stride {
			owner := g.members[(rank-distance+size)%size]
			p := partner{owner: owner, flag: owner.of(parity, round)}
			if round > 0 && distance == stride {
				p.setFirst = g.own.of(parity, round)
			}
			partners = append(partners, p)
		}
	}
	return partners
}

func (f *Flags) of(parity, round int) *uint64 {
	if round == 0 {
		return &f.first[parity].flag
	}
	return &f.later[parity][round-1].flag
}

func (g *Group) disseminate(describe func() string) (agreed bool) {
	signal := g.signals[g.step%2]
	for _, p := range g.partners[g.step%2] {
		if p.setFirst != nil {
			g.own.set(p.setFirst, signal)
		}
		if !park.Spin(func() bool { return atomic.LoadUint64(p.flag) == signal }) && !g.await(p.owner, p.flag, sequenceMask, signal, describe) {
			return false
		}
	}
	return true
}
