package barrier

import (
	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/symheap"
)

// counter is a barrier among several nodes. A team's sync step will not do, because its
// leaders pass the news on only while they wait, and here Arrive alone must be enough.
//
// Members add to a count on member 0. The last to arrive copies the count to one member
// on each node, whose neighbours watch that copy. A copy cannot overtake the one before,
// since the next count is complete only after every member has seen the last.
type counter struct {
	count    symheap.Var[uint64]
	copies   []symheap.Var[uint64] // by node
	own      symheap.Var[uint64]   // this node's
	size     uint64
	expected uint64 // the count once all have arrived
	intact   bool   // the count has been plausible so far
}

const countAt, copyAt = 0, 16 // on separate cache lines

func newCounter(flags []symheap.Array[uint64], rank int) *counter {
	c := &counter{count: flags[0].At(countAt), size: uint64(len(flags)), intact: true}
	nodes, nodeOf := groupsync.ByNode(job.Current.RMA, len(flags), func(member int) int { return handle.Array[uint64](flags[member]).First().PE() })
	for _, node := range nodes {
		c.copies = append(c.copies, flags[node.Members[0]].At(copyAt))
	}
	c.own = c.copies[nodeOf[rank]]
	return c
}

func (c *counter) Arrive(uint32) {
	before := atomics.FetchAdd(c.count, 1) - c.expected
	c.expected += c.size
	c.intact = c.intact && before < c.size
	if before == c.size-1 {
		for _, count := range c.copies {
			atomics.Store(count, c.expected)
		}
		job.Current.RMA.Flush()
	}
}

func (c *counter) Wait(describe func() string) (agreed bool) {
	passed := func() bool { return !c.intact || atomics.Load(c.own) == c.expected }
	park.Wait(diag.InCollective, handle.Var[uint64](c.own).Eventcount(), passed, describe)
	return c.intact
}
