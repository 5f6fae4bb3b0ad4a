package collective

import (
	"math/bits"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/team"
)

// This file has what the long collectives of a team that spans nodes have in common. They
// run in rounds of bounded size, and each round has three parts:
//
//  1. In a sync step, members publish where data for them is to land: in a symmetric
//     destination, or else in their staging buffer. The step shows that both are free.
//  2. Members put data to other nodes, and then add to a counter of the member that they
//     put it through. That one waits for its counters, so no put outlives the round.
//  3. The members on each node meet, after which nobody uses another's buffers.
//
// Nothing is read over the network and nothing is acknowledged, so a sender never waits
// for its receiver's program. Only a node's members use each other's sources.

// roundSize is about the most that lands in one staging buffer in a round.
func roundSize() int { return 32 * slotSize }

// maxPieces is the most that a pipeline cuts a round into.
const maxPieces = 128

// counters start a staging buffer. Each counts the arrivals of one piece: on its way up
// to where it is combined, or on its way down from there.
type counters struct{ up, down [maxPieces]uint64 }

// openRound returns the part of a staging buffer that follows its zeroed counters, and
// that part's global offset, by which members name the buffer.
func openRound(t *team.Team, size int) (memory []byte, staging int) {
	header := mem.Size[counters]()
	memory, staging = t.StagingBuffer(header + size)
	clear(memory[:header])
	return memory[header:], staging + header
}

func countersOf(t *team.Team, staging int) *counters {
	return mem.At[counters](t.Job().Bytes(staging-mem.Size[counters](), mem.Size[counters]()))
}

// put copies data to a global offset on a member's node, through that member.
func put(t *team.Team, member, offset int, data []byte) {
	if len(data) > 0 {
		t.Job().RMA.Put(rma.Target{PE: t.WorldRank(member), Memory: t.Job().Bytes(offset, len(data)), Order: rma.Signalled}, data)
	}
}

// signal adds 1 to a far member's counter, once what was put through that member has landed.
func signal(t *team.Team, member int, counter *uint64) {
	t.Job().RMA.Update(rma.OrderedWord(t.WorldRank(member), counter), rma.Atomic{Op: rma.Add, Value: 1})
	t.Job().RMA.Flush()
}

// await blocks until one of the caller's counters has had so many signals.
func await(t *team.Team, counter *uint64, signals int) {
	t.AwaitFar(func() bool { return atomic.LoadUint64(counter) >= uint64(signals) })
}

// pieceSize is the unit in which bytes pass through a line of nodes. Many pieces hide the
// time that the first takes, and large ones the cost of a packet.
func pieceSize(bytes, nodes int) int { return min(max(bytes/(4*nodes), slotSize/4), slotSize/2) }

// tree is a team's nodes in the order of a heap, starting from a root.
type tree struct {
	nodes, root, fanOut int
	own                 int // the caller's node's position; 0 is the root
}

func newTree(t *team.Team, root, fanOut int) tree {
	nodes := len(t.Nodes())
	return tree{nodes, root, fanOut, (t.NodeOf(t.Rank()) - root + nodes) % nodes}
}

// spreadingTree returns the quicker tree for sending so many pieces to all nodes. In a line
// each node sends them once. In a binary tree some send them twice, but the first arrives sooner.
func spreadingTree(t *team.Team, root, pieces int) tree {
	nodes := len(t.Nodes())
	if depth := bits.Len(uint(nodes)) - 1; pieces+nodes-2 <= 2*(pieces+depth-1) {
		return newTree(t, root, 1)
	}
	return newTree(t, root, 2)
}

func (r tree) children() int { return min(max(r.nodes-1-r.fanOut*r.own, 0), r.fanOut) }

func (r tree) child(i int) (node int) { return (r.root + r.fanOut*r.own + 1 + i) % r.nodes }

// parent also returns which of its children the caller's node is.
func (r tree) parent() (node, i int) {
	return (r.root + (r.own-1)/r.fanOut) % r.nodes, (r.own - 1) % r.fanOut
}
