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

// A split-off team's shared state is one block on each of its nodes, in the arena of one
// member there, its owner: a header, and then every member's flags by rank. So a member
// needs page tables for one place, however large the team.
type header struct {
	freed atomic.Int64 // how many of the node's members have freed the team
	_     [alloc.Granule - 8]byte
	node  groupsync.NodeFlags
}

func stateSize(members int) int { return mem.Size[header]() + members*mem.Size[groupsync.Flags]() }

// splitRequest is a member's payload in a split's first sync step.
type splitRequest struct {
	color, key int
	id         int // the new team's, should this member be its first
	load       int // of its arena, from 0 to loadLevels
}

// The first of the least loaded members owns a node's state, so that no arena fills long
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
	members := make([]int, len(parents))
	for rank, parent := range parents {
		members[rank] = t.WorldRank(parent)
	}
	c := t.child(members)
	c.id = request(parents[0]).id

	nodes, nodeOf := groupsync.ByNode(j.RMA, c.size, c.WorldRank)
	owners := make([]int, len(nodes)) // ranks in t
	for i, node := range nodes {
		owners[i] = parents[slices.MinFunc(node.Members, func(a, b int) int { return cmp.Compare(request(parents[a]).load, request(parents[b]).load) })]
	}
	here := nodeOf[c.rank]
	var own placement
	if owners[here] == t.rank {
		state, err := j.Arena.Alloc(stateSize(c.size))
		own = placement{state, err != nil}
	}
	if err := t.sharePlacement(own); err != nil {
		j.Arena.Free(own.state)
		return nil, err
	}

	c.attach(nodes, nodeOf, func(node int) alloc.Block { return PayloadOf[placement](t, owners[node]).state })
	return t.registry.add(c), nil
}

// child returns a team of some PEs that has no ID and no shared state yet.
func (t *Team) child(members []int) *Team {
	c := &Team{job: t.job, size: len(members), members: members, ranks: map[int]int{}}
	for rank, pe := range members {
		c.ranks[pe] = rank
	}
	c.rank = c.ranks[t.job.Rank]
	return c
}

// attach gives a new team its shared state on each node.
func (t *Team) attach(nodes []groupsync.Node, nodeOf []int32, stateOn func(node int) alloc.Block) {
	j := t.job
	for i := range nodes {
		state := j.Bytes(stateOn(i).Offset, stateSize(t.size))
		nodes[i].Shared, nodes[i].Flags = &mem.Slice[header](state)[0].node, mem.Slice[groupsync.Flags](state[mem.Size[header]():])
	}
	t.state = stateOn(int(nodeOf[t.rank]))
	t.group = groupsync.NewView(j.RMA, groupsync.Best(j.Oversubscribed), t.rank, nodes, nodeOf)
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

// Free ends the caller's use of a split-off team, without blocking. Incrementing
// the count is a member's last access to the shared state, so the last one can free it.
// Other nodes' writes to it were all awaited in the last sync step.
func (t *Team) Free() {
	t.closeRouter()
	t.registry.remove(t)
	t.job.Arena.Free(t.staging) // peers left it before the last sync step
	freed := mem.At[header](t.job.Bytes(t.state.Offset, t.state.Size)).freed.Add(1)
	if int(freed) == len(t.Neighbours()) {
		t.job.Arena.Free(t.state)
	}
}
