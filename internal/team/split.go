package team

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/mem"
)

// A split-off team's shared state is one block in the arena of one member, its
// owner: a header, and then every member's flags by rank. So a member needs page
// tables for one place, however large the team.
type header struct {
	freed atomic.Int64 // how many members have freed the team
	_     [alloc.Granule - 8]byte
}

func stateSize(members int) int { return mem.Size[header]() + members*mem.Size[groupsync.Flags]() }

// splitRequest is a member's payload in a split's first sync step.
type splitRequest struct {
	color, key int
	id         int // the new team's, should this member be its first
	load       int // of its arena, from 0 to loadLevels
}

// The first of the least loaded members owns a new team, so that no arena fills long
// before the others. The measure is coarse because each new owner costs every member
// page tables.
const loadLevels = 64

// placement is a member's payload in the second. It is zero except on owners.
type placement struct {
	state  alloc.Block
	noRoom bool
}

// Split divides the team by color, in the order of key and then rank, as two sync
// steps of a call that has begun. A negative color gives nil.
func (t *Team) Split(color, key int) (*Team, error) {
	j := t.job
	Exchange(t, splitRequest{color, key, int(t.registry.splits.Add(1))*j.Size + j.Rank, j.Arena.InUse() * loadLevels / j.Area.ArenaSize})
	if color < 0 {
		return nil, t.sharePlacement(placement{})
	}
	request := func(member int) *splitRequest { return PayloadOf[splitRequest](t, member) }
	var parents []int // the new members' ranks in t
	for member := range t.size {
		if request(member).color == color {
			parents = append(parents, member)
		}
	}
	slices.SortStableFunc(parents, func(a, b int) int { return cmp.Compare(request(a).key, request(b).key) })
	id := request(parents[0]).id

	owner := slices.MinFunc(parents, func(a, b int) int { return cmp.Compare(request(a).load, request(b).load) })
	var own placement
	if owner == t.rank {
		state, err := j.Arena.Alloc(stateSize(len(parents)))
		own = placement{state, err != nil}
	}
	if err := t.sharePlacement(own); err != nil {
		j.Arena.Free(own.state)
		return nil, err
	}
	return t.child(id, parents, PayloadOf[placement](t, owner).state), nil
}

// sharePlacement fails on every member if any owner has no room.
func (t *Team) sharePlacement(own placement) error {
	Exchange(t, own)
	for member := range t.size {
		if PayloadOf[placement](t, member).noRoom {
			return fmt.Errorf("PE %d has no room for another team: free teams and close files, or raise `ulimit -v`", t.WorldRank(member))
		}
	}
	return nil
}

func (t *Team) child(id int, parents []int, state alloc.Block) *Team {
	j := t.job
	c := &Team{job: j, id: id, size: len(parents), ranks: map[int]int{}, state: state}
	for rank, parent := range parents {
		c.members = append(c.members, t.WorldRank(parent))
		c.ranks[c.members[rank]] = rank
	}
	c.rank = c.ranks[j.Rank]
	flags := mem.Slice[groupsync.Flags](c.sharedState()[mem.Size[header]():])
	c.group = groupsync.New(groupsync.Best(j.Oversubscribed), c.rank, c.size, func(member int) *groupsync.Flags { return &flags[member] })
	return t.registry.add(c)
}

func (t *Team) sharedState() []byte { return t.job.Bytes(t.state.Offset, t.state.Size) }

// Free ends the caller's use of a split-off team, without blocking. Incrementing
// the count is a member's last access to the shared state, so the last one can free it.
func (t *Team) Free() {
	t.registry.remove(t)
	t.job.Arena.Free(t.staging) // peers left it before the last sync step
	freed := mem.At[header](t.sharedState()).freed.Add(1)
	if int(freed) == t.size {
		t.job.Arena.Free(t.state)
	}
}
