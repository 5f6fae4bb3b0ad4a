// Package team implements teams and the sync steps of their collective calls.
// pgas.Team is defined as Team, so that the packages built on teams can convert to it.
package team

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
)

// Team is one member's view of an ordered set of PEs.
type Team struct {
	job        *job.Job
	registry   *Registry
	id         int // unique in the job; WorldID for the world
	rank, size int
	members    []int       // world ranks; nil for the world
	ranks      map[int]int // the inverse of members
	state      alloc.Block // on this node, in its owner's arena; zero for the world
	group      groupsync.View
	usable     bool

	call     call
	lastType *handle.Type
	describe func() string

	lastReduction lastReduction

	// Oversubscribed is what the last long reduction across nodes showed: that some member's
	// host has more PEs than cores. So it is the same on all members.
	Oversubscribed bool

	undrained atomic.Bool   // see SetUndrained
	Router    Router        // nil until the first mailbox
	waitLabel func() string // or nil

	staging alloc.Block
	scratch [6][]uint64
}

// WorldID is the ID of the team of all PEs.
const WorldID = 0

// String names the team as reports do. It accepts a team that cannot be used.
func (t *Team) String() string {
	switch {
	case t == nil || t.job == nil:
		return "<nil>"
	case t.members == nil:
		return fmt.Sprintf("world team of %d", t.size)
	}
	return fmt.Sprintf("team %d of %s", t.id, diag.Ranks(slices.Sorted(slices.Values(t.members))))
}

// Check returns t, or panics in the name of call if it cannot be used.
func (t *Team) Check(call string) *Team {
	if t == nil || !t.usable {
		panic(t.unusable(call))
	}
	return t
}

//go:noinline
func (t *Team) unusable(call string) string {
	if t == nil || t.job == nil {
		return call + ": nil or zero team, which is what a split gives a PE that is no member"
	}
	return fmt.Sprintf("%s: use of a team of %d after Free or Finalize", call, t.size)
}

// Job returns the job that the team is part of.
func (t *Team) Job() *job.Job { return t.job }

// Registry returns the registry that the team is in.
func (t *Team) Registry() *Registry { return t.registry }

// ID returns a number that no other team of the job has or had.
func (t *Team) ID() int { return t.id }

// Rank returns the caller's place in the team.
func (t *Team) Rank() int { return t.rank }

// Size returns the number of members.
func (t *Team) Size() int { return t.size }

// WorldRank returns the PE of a member, or -1.
func (t *Team) WorldRank(rank int) int {
	switch {
	case rank < 0 || rank >= t.size:
		return -1
	case t.members == nil:
		return rank
	}
	return t.members[rank]
}

// RankOf returns the rank of a PE in the team, or -1.
func (t *Team) RankOf(pe int) int {
	if t.members == nil {
		return t.WorldRank(pe)
	}
	if rank, ok := t.ranks[pe]; ok {
		return rank
	}
	return -1
}

// TypeOf is handle.TypeOf, quick for the type of the team's last collective.
func TypeOf[T any](t *Team, call string) *handle.Type {
	inline.Inner(func() {
		if !handle.IsType[T](t.lastType) {
			t.lastType = handle.TypeOf[T](call)
		}
	})
	return t.lastType
}

// StagingBuffer returns the caller's staging buffer for this team, of at least size bytes,
// and its global offset. Peers may use it only within a collective.
func (t *Team) StagingBuffer(size int) (memory []byte, offset int) {
	if t.staging.Size < size {
		t.job.Arena.Free(t.staging)
		block, err := t.job.Arena.Alloc(size)
		if err != nil {
			t.job.Fail(err.Error())
		}
		t.staging = block
	}
	return t.job.Bytes(t.staging.Offset, size), t.staging.Offset
}

// Scratch returns one of six private buffers, of at least size bytes, with old contents.
func (t *Team) Scratch(which, size int) []byte {
	words := size/8 + 1
	t.scratch[which] = slices.Grow(t.scratch[which][:0], words)[:words]
	return mem.Bytes(t.scratch[which])
}
