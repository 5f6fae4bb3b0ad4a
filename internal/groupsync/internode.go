package groupsync

import (
	"slices"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
)

// A sync step among several nodes has three phases. The members on each node take an
// ordinary step. Each node's leader then exchanges that node's payloads with the other
// leaders, by Bruck's allgather. Last, it releases its node's members.
//
// In round r a leader sends what it knows to the leader 2^r nodes on, and hears from the
// one 2^r nodes back, so ⌈log₂ nodes⌉ rounds tell it of all. Every node has Flags for
// every member. Those of a remote member hold only a copy of its payload.
//
// Payloads start as zeros, so only the words up to the last that is not zero need to
// travel. A barrier sends one word a round.

// NodeFlags is the shared memory that a group of several nodes needs on each. It starts zeroed.
type NodeFlags struct {
	rounds [2][maxNodeRounds]uint64 // by parity; other leaders write a roundWord here
	_      [64]byte

	released atomic.Uint32 // the last step that the leader has finished
	event    park.EventcountStorage
	_        [52]byte
	met      atomic.Uint64 // counts arrivals at Meet
	_        [56]byte
}

const maxNodeRounds = 12 // 2^maxNodeRounds >= MaxMembers

// roundWord follows the payloads of a round. Every step writes every round's word, so
// a short sequence number tells it from the one of two steps before.
type roundWord struct {
	_           [0]uint64 // aligns it as the word
	step, width uint16    // width is how many bytes of each payload were sent
	tag         uint32
}

// Node is the members of a group that share memory.
type Node struct {
	Members []int // their ranks in the group, ascending; the first is the leader
	Leader  int   // its PE

	// The group's memory on that node.
	Shared *NodeFlags
	Flags  []Flags // by rank
}

// ByNode divides a group's members, whose PEs pe gives, among their nodes, in the order
// of the leaders' ranks. It also returns the place in that list of each member's node.
func ByNode(e *rma.Endpoint, size int, pe func(member int) int) (nodes []Node, nodeOf []int32) {
	places := map[int]int{}
	for member := range size {
		place, known := places[e.Node(pe(member))]
		if !known {
			place = len(nodes)
			places[e.Node(pe(member))], nodes = place, append(nodes, Node{Leader: pe(member)})
		}
		nodes[place].Members, nodeOf = append(nodes[place].Members, member), append(nodeOf, int32(place))
	}
	return nodes, nodeOf
}

// View is all that one member needs to take part in a group, wherever the others are.
type View struct {
	Nodes  []Node
	NodeOf []int32 // by rank: an index in Nodes
	Flags  []Flags // by rank, on the caller's node

	Fewest int // members on a node
	Runs   int // of consecutive ranks on one node

	Local     *Group     // the members on that node
	Internode *Internode // nil if those are all
}

// NewView returns the view of a member, given what ByNode returned, with its memory filled in.
func NewView(e *rma.Endpoint, algorithm Algorithm, rank int, nodes []Node, nodeOf []int32) View {
	here := &nodes[nodeOf[rank]]
	v := View{Nodes: nodes, NodeOf: nodeOf, Flags: here.Flags}
	v.Fewest = len(nodeOf)
	for member, node := range nodeOf {
		v.Fewest = min(v.Fewest, len(nodes[node].Members))
		if member == 0 || node != nodeOf[member-1] {
			v.Runs++
		}
	}
	v.Local = New(algorithm, slices.Index(here.Members, rank), len(here.Members), func(i int) *Flags { return &here.Flags[here.Members[i]] })
	if len(nodes) > 1 {
		v.Internode = &Internode{rma: e, local: v.Local, nodes: nodes, own: int(nodeOf[rank]), isLeader: here.Members[0] == rank}
	}
	return v
}

// Payload returns any member's payload from the last step.
func (v *View) Payload(member int) *Payload { return v.Flags[member].Payload(v.Local.step) }

// Internode is one member's part in the steps of a group that spans nodes.
type Internode struct {
	rma      *rma.Endpoint
	local    *Group
	nodes    []Node
	own      int // the caller's node
	isLeader bool
	widths   [2]int // the leader's: the widest payload of the last step of each parity
	met      uint64 // what NodeFlags.met showed when the last Meet was complete
}

// Meet is a barrier among the members on the caller's node, with no tags and no payloads.
// It is not a step of the local group, whose parity must stay that of the other nodes.
func (g *Internode) Meet(describe func() string) {
	here := &g.nodes[g.own]
	g.met += uint64(len(here.Members))
	if here.Shared.met.Add(1) == g.met {
		g.WakeNeighbours()
	} else {
		g.AwaitNeighbour(func() bool { return here.Shared.met.Load() >= g.met }, describe)
	}
}

// AwaitNeighbour blocks until ready returns true. The member on the caller's node that
// brings that about must then call WakeNeighbours.
func (g *Internode) AwaitNeighbour(ready func() bool, describe func() string) {
	if !ready() {
		park.Wait(diag.InCollective, g.nodes[g.own].Shared.event.Eventcount(), ready, describe)
	}
}

// WakeNeighbours wakes the members in AwaitNeighbour. An atomic write must come first.
func (g *Internode) WakeNeighbours() { g.nodes[g.own].Shared.event.Eventcount().Notify() }

// Step is Group's Arrive and Wait, for the members on all nodes.
func (g *Internode) Step(tag uint32, describe func() string) (agreed bool) {
	step := g.local.Steps() + 1
	g.local.own.widths[step%2] = g.local.NextPayload().width()
	g.local.Arrive(tag)
	if !g.local.Wait(describe) {
		return false
	}
	shared := g.nodes[g.own].Shared
	if g.isLeader {
		if !g.exchange(step, tag, describe) {
			return false
		}
		shared.released.Store(step)
		g.WakeNeighbours()
	} else {
		g.AwaitNeighbour(func() bool { return shared.released.Load() == step }, describe)
	}
	mem.RaceAcquire()

	// All have arrived at this step, so nobody reads the payload of the one before.
	clear(g.local.NextPayload()[:])
	return true
}

// width returns the payload's length, up to its last word that is not zero.
func (p *Payload) width() int {
	words := mem.Slice[uint64](p[:])
	for len(words) > 0 && words[len(words)-1] == 0 {
		words = words[:len(words)-1]
	}
	return 8 * len(words)
}

// exchange is the leader's part. Like payloads, the copies exist twice: a leader that writes
// those of this step has heard that every member has finished with the step before last.
func (g *Internode) exchange(step, tag uint32, describe func() string) (agreed bool) {
	here, parity, n := &g.nodes[g.own], step%2, len(g.nodes)
	width := 0
	for _, member := range here.Members {
		width = max(width, here.Flags[member].widths[parity])
	}
	for round, distance := 0, 1; distance < n; round, distance = round+1, 2*distance {
		count := min(distance, n-distance) // of nodes whose payloads travel

		to := &g.nodes[(g.own+distance)%n]
		if width > 0 {
			g.eachMember(g.own, count, func(member int) {
				g.rma.Put(rma.Ordered(to.Leader, to.Flags[member].Payload(step)[:width]), here.Flags[member].Payload(step)[:width])
			})
		}
		word := roundWord{step: uint16(step), width: uint16(width), tag: tag}
		g.rma.Update(rma.OrderedWord(to.Leader, &to.Shared.rounds[parity][round]), rma.Atomic{Op: rma.Swap, Value: *mem.As[uint64](&word)})
		g.rma.Flush()

		heard := g.awaitRound(&here.Shared.rounds[parity][round], step, describe)
		if heard.tag != tag {
			return false
		}
		if stale := g.widths[parity]; stale > int(heard.width) {
			g.eachMember(g.own-distance+n, count, func(member int) { clear(here.Flags[member].Payload(step)[heard.width:stale]) })
		}
		width = max(width, int(heard.width))
	}
	g.widths[parity] = width
	return true
}

func (g *Internode) awaitRound(word *uint64, step uint32, describe func() string) (heard roundWord) {
	g.rma.AwaitCollective(func() bool {
		bits := atomic.LoadUint64(word)
		heard = *mem.As[roundWord](&bits)
		return heard.step == uint16(step)
	}, describe)
	return heard
}

// eachMember visits the members of count nodes, from the last one backwards.
func (g *Internode) eachMember(last, count int, visit func(member int)) {
	for i := range count {
		for _, member := range g.nodes[(last-i+len(g.nodes))%len(g.nodes)].Members {
			visit(member)
		}
	}
}
