package team

import (
	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/groupsync"
)

// Founding is what the members of a formed team must learn from each node's leader.
type Founding struct {
	ID    int // the first node's counts
	State alloc.Block
}

// Form makes a team of some of the world's PEs, in a call by those alone. They have no
// team to exchange payloads on, so the caller supplies the means: publish makes a value
// known, and await blocks until it can return the one that a PE has published.
func (t *Team) Form(members []int, publish func(Founding), await func(pe int) Founding) *Team {
	j, c := t.job, t.child(members)
	nodes, nodeOf := groupsync.ByNode(j.RMA, c.size, c.WorldRank)
	if nodes[nodeOf[c.rank]].Leader == j.Rank {
		state, err := j.Arena.Alloc(stateSize(c.size))
		if err != nil {
			j.Fail(err.Error())
		}
		publish(Founding{int(t.registry.splits.Add(1))*j.Size + j.Rank, state})
	}
	foundings := make([]Founding, len(nodes))
	for i, node := range nodes {
		foundings[i] = await(node.Leader)
	}
	c.id = foundings[0].ID
	c.attach(nodes, nodeOf, func(node int) alloc.Block { return foundings[node].State })
	return t.registry.add(c)
}
