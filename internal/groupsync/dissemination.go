package groupsync

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/park"
)

// In round r of dissemination a member raises its flag and waits for those of
// the members 1, 2, … radix-1 times radix^r ranks below it. It has then heard,
// directly or not, from the radix^(r+1) members at and below its rank. Raising a
// flag releases and reading one acquires, so the order carries along each chain.
//
// A member that meets another tag goes no further. Whoever finishes has thus
// heard the same tag from all.

const (
	// The flags of a round are independent, so a core fetches them at once. Up to
	// radix members meet in one round, and each note comes with its flag.
	radix     = 8
	maxRounds = 4 // radix^maxRounds >= MaxMembers

	usesMask = 1<<32 - 1
)

// partner is a flag to wait for, and one of the caller's to raise first if that
// starts a new round.
type partner struct {
	owner            *Flags
	flag, raiseFirst *uint64
}

func (g *Group) partnersOf(rank, turn int) (partners []partner) {
	size := len(g.members)
	for round, step := 0, 1; step < size; round, step = round+1, step*radix {
		for distance := step; distance < min(size, step*radix); distance += step {
			owner := g.members[(rank-distance+size)%size]
			p := partner{owner: owner, flag: owner.of(turn, round)}
			if round > 0 && distance == step {
				p.raiseFirst = g.own.of(turn, round)
			}
			partners = append(partners, p)
		}
	}
	return partners
}

func (f *Flags) of(turn, round int) *uint64 {
	if round == 0 {
		return &f.first[turn].flag
	}
	return &f.later[turn][round-1].flag
}

func (g *Group) disseminate(describe func() string) (agreed bool) {
	stamp := g.stamps[g.meeting%2]
	for _, p := range g.partners[g.meeting%2] {
		if p.raiseFirst != nil {
			g.own.raise(p.raiseFirst, stamp)
		}
		if !park.Spin(func() bool { return atomic.LoadUint64(p.flag) == stamp }) && !g.await(p.owner, p.flag, usesMask, stamp, describe) {
			return false
		}
	}
	return true
}
