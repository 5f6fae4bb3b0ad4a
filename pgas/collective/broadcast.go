package collective

import (
	"fmt"
	"math/bits"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective/internal/simd"
	"github.com/goshmem/goshmem/pgas/internal/codec"
)

const broadcastCall = "collective: Broadcast"

var broadcastKind = team.NewKind("collective.Broadcast", "length", "root")

// Broadcast copies buf from the member of rank root to all others.
func Broadcast[T any](t *pgas.Team, buf []T, root int) {
	core := checked(t, broadcastCall)
	if root < 0 || root >= core.Size() {
		panic(fmt.Sprintf("%s: no root %d in a team of %d", broadcastCall, root, core.Size()))
	}
	bytes := mem.Bytes(buf)
	core.Begin(broadcastKind, team.TypeOf[T](core, broadcastCall), team.Args{A: len(buf), B: root}, len(bytes))
	mustCheck := core.Claim(bytes, nil)
	broadcast(core, bytes, root)
	if mustCheck {
		core.CheckClaimsOfCopies(len(bytes))
	}
	core.End()
}

// BroadcastValue returns a copy of the x of the member of rank root. T may be any
// value, as the package's documentation defines it.
func BroadcastValue[T any](t *pgas.Team, x T, root int) T {
	if c := codec.For[T](broadcastValueCall); !c.Flat() {
		return broadcastEncoded(t, c, x, root)
	}
	buffer := valueBuffer(t, broadcastCall, x)
	Broadcast(t, buffer, root)
	return buffer[0]
}

func broadcast(t *team.Team, buf []byte, root int) {
	parent, p := root, pipeline{}
	if t.SpansNodes() && !fitsInline(buf) {
		parent, p = placeInTree(t, root)
	}
	copyFrom(t, parent, buf, p)
}

// placeInTree returns the member that the caller gets from, and when. The nodes
// form a binary tree, so each receives the data once and sends it at most twice. One member
// of each node does that, and its neighbours are further children of it.
func placeInTree(t *team.Team, root int) (parent int, p pipeline) {
	nodes, first := t.Nodes(), t.NodeOf(root)
	carrier := func(place int) int {
		if place == 0 {
			return root
		}
		return nodes[(first+place)%len(nodes)].Members[0]
	}
	depth := func(place int) int { return bits.Len(uint(place+1)) - 1 }

	p.maxLag = depth(len(nodes)-1) - 1
	if sharesNodes(t) {
		p.maxLag++
	}
	place := (t.NodeOf(t.Rank()) - first + len(nodes)) % len(nodes)
	if place == 0 || t.Rank() != carrier(place) {
		p.lag = depth(place)
		return carrier(place), p
	}
	p.lag, p.relays = depth(place)-1, 2*place+1 < len(nodes) || len(t.Neighbours()) > 1
	return carrier((place - 1) / 2), p
}

// copyFrom fills buf from that of a parent. A member that is its own parent is an origin.
func copyFrom(t *team.Team, parent int, buf []byte, p pipeline) {
	x := exchange{t: t, blocks: 1, pipeline: p}
	if t.Rank() == parent || x.relays {
		x.src = buf
		x.prepare()
	} else {
		x.prepare().offset = directOffset(t, buf, len(buf)/t.Size()) // of the destination: it has no source
	}
	x.shareDescriptors()

	// On one node, while the others get the head of its buffer, the origin puts the tail
	// into each symmetric destination. The split gives all members about equal work.
	head := len(buf)
	if x.fetches[parent].protocol == direct && !t.SpansNodes() {
		head -= len(buf) / t.Size() &^ (simd.Stride - 1)
	}
	switch {
	case t.Rank() == parent:
		for member, f := range x.fetches {
			if member != parent && f.offset != private && head < len(buf) {
				mem.Copy(t.Job().Bytes(f.offset+head, len(buf)-head), buf[head:])
			}
		}
	case x.fetches[t.Rank()].offset != private:
		x.fetches[parent].bytes = head
	default:
		x.fetches[parent].bytes = len(buf)
	}
	x.get(buf)
}
