package team

import (
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/groupsync"
)

// Nodes returns the members by node, in the order of each node's lowest rank.
func (t *Team) Nodes() []groupsync.Node { return t.group.Nodes }

// NodeOf returns the index in Nodes of a member's node.
func (t *Team) NodeOf(rank int) int { return int(t.group.NodeOf[rank]) }

// SpansNodes reports whether the members are on more than one node.
func (t *Team) SpansNodes() bool { return t.group.Internode != nil }

// SharesNodes reports whether any node has several members.
func (t *Team) SharesNodes() bool { return t.size > len(t.group.Nodes) }

// FewestOnANode returns the size of the smallest of Nodes.
func (t *Team) FewestOnANode() int { return t.group.Fewest }

// Runs counts the runs of consecutive ranks that are on one node.
func (t *Team) Runs() int { return t.group.Runs }

// Neighbours returns the ranks of the members on the caller's node, its own included, ascending.
func (t *Team) Neighbours() []int { return t.group.Nodes[t.NodeOf(t.rank)].Members }

// Place returns the caller's index in Neighbours.
func (t *Team) Place() int { return t.group.Local.Rank() }

// The rest of this file is for a team that spans nodes, after a call's first step.

// MeetNeighbours blocks until all of Neighbours have called it. The payloads stay readable.
func (t *Team) MeetNeighbours() { t.group.Internode.Meet(t.describe) }

// AwaitNeighbour blocks until ready returns true, after which a neighbour calls WakeNeighbours.
func (t *Team) AwaitNeighbour(ready func() bool) { t.group.Internode.AwaitNeighbour(ready, t.describe) }

// WakeNeighbours follows an atomic write that AwaitNeighbour may be waiting for.
func (t *Team) WakeNeighbours() { t.group.Internode.WakeNeighbours() }

// AwaitFar blocks until ready returns true, which a write from another node to this PE brings about.
func (t *Team) AwaitFar(ready func() bool) {
	if !ready() {
		t.job.RMA.AwaitCollective(ready, t.describe)
	}
	diag.NoteProgress()
}
