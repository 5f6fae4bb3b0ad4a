package collective

import (
	"reflect"
	"slices"

	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
)

// laneReduction is a long reduction or scan across nodes. A round is cut into lanes. The
// member at place l on each node works on lane l: it reads that part of its neighbours'
// operands, talks to its counterparts on other nodes, and writes its neighbours' results.
//
// How a lane crosses the network depends on what keeps the bits of rank order. With n nodes
// of k members, and buffers of length 1:
//
//	algorithm  a node sends     used for
//	chain      2                scans, and nodes that hold runs of consecutive ranks
//	scatter    (k+1)(n-1)/n     other placements, and one member on each node
//	scatter    2(n-1)/n         a regroupable operator: each node combines its operands first
//	tree       up to 3          the same, where shares would be short
//
// A result may overwrite its operand, in place or in a staging buffer. It is written only
// once it is complete, and so after every operand of that element has been read.
//
// A staging buffer holds the inbox, and then the copy of a private source or destination.
type laneReduction[T any] struct {
	t        *team.Team
	scope    *scope
	op       Op[T]
	dst, src []T

	lane   span // the caller's, which may be empty
	share  int  // elements of a lane that one node combines, in a scatter
	piece  int  // elements that travel together, in a chain or a tree
	inbox  []T
	counts *counters
}

// span is a range of elements.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// part returns the i-th part of a given size, which is empty beyond the end.
func (s span) part(i, size int) span {
	return span{min(s.from+i*size, s.to), min(s.from+(i+1)*size, s.to)}
}

func combineAcrossNodes[T any](t *team.Team, s *scope, op Op[T], note team.Note, dst, src []T) {
	size, nodes := mem.Size[T](), len(t.Nodes())
	chained, round := s != &reduction || chainSendsLess(t), roundSize()/2
	if !chained { // an inbox gets a share of every operand
		round = round * t.FewestOnANode() * nodes / t.Size()
	}
	all, length := span{0, len(src)}, wholeVectors[T](max(round/size, 1))
	for k := range ceilDiv(len(src), length) {
		part := all.part(k, length)
		r := laneReduction[T]{t: t, scope: s, op: op, dst: dst[part.from:part.to], src: src[part.from:part.to]}
		r.run(note, chained)
	}
}

// chainSendsLess reports whether a chain saves a third of the operands that a scatter sends.
func chainSendsLess(t *team.Team) bool {
	nodes := len(t.Nodes())
	return 3*(t.Runs()-1)*nodes <= 2*t.Size()*(nodes-1)
}

// isInteger reports whether the built-in operators give the same bits on a T in any order.
// The minimum of floats does not: which NaN it keeps depends on the grouping.
func isInteger[T any]() bool {
	kind := reflect.TypeFor[T]().Kind()
	return reflect.Int <= kind && kind <= reflect.Uintptr
}

func (r *laneReduction[T]) run(note team.Note, chained bool) {
	t, size, nodes := r.t, mem.Size[T](), len(r.t.Nodes())
	bytes, shortShare := len(r.src)*size, slotSize/16
	lanes := min(max(bytes/max(slotSize/2, nodes*shortShare), 1), t.FewestOnANode())
	mayRegroup := r.scope == &reduction && isInteger[T]()
	if t.Oversubscribed && chained && !mayRegroup {
		lanes = 1 // each piece wakes a PE on every node, and more of those would only take turns
	}
	width := wholeVectors[T](ceilDiv(len(r.src), lanes))
	r.lane = span{0, len(r.src)}.part(t.Place(), width)
	r.piece = wholeVectors[T](ceilDiv(pieceSize(bytes, nodes), size))
	r.share = wholeVectors[T](max(ceilDiv(width, nodes), min(width, min(shortShare, roundSize()/t.Size())/size)))
	short := width*size < nodes*shortShare/2

	// Which algorithm runs is known only after the step, so the inbox must suit each.
	inbox := nodes * r.share
	if !chained {
		inbox = t.Size() * r.share
	}
	if short {
		inbox = max(inbox, 2*width)
	}
	own := r.open(inbox, width)
	*isOversubscribed(t.NextPayload()) = t.Job().Oversubscribed
	regroupable := shareOffsets(t, own, note) && mayRegroup
	t.Oversubscribed = slices.ContainsFunc(t.Nodes(), func(n groupsync.Node) bool { return *isOversubscribed(t.Payload(n.Members[0])) })

	switch {
	case r.lane.len() == 0:
	case regroupable && short:
		r.tree()
	case regroupable || !chained:
		r.scatter(regroupable)
	default:
		r.chain()
	}
	t.MeetNeighbours()
	r.moveOtherLanes(r.dst, r.at(own.dst, span{0, len(r.dst)}))
}

// isOversubscribed follows a member's offsets and its note.
func isOversubscribed(payload []byte) *bool { return mem.At[bool](payload[mem.Size[offsets]()+1:]) }

// open prepares the staging buffer, and returns the caller's payload.
func (r *laneReduction[T]) open(inbox, width int) offsets {
	size := mem.Size[T]()
	own := offsets{dst: directOffset(r.t, mem.Bytes(r.dst), width*size), src: directOffset(r.t, mem.Bytes(r.src), width*size)}
	if r.lane.len() == 0 {
		inbox = 0
	}
	copies := 0
	if own.staged() {
		copies = len(r.src)
	}
	memory, staging := openRound(r.t, (inbox+copies)*size)
	own.staging, r.inbox, r.counts = staging, mem.Slice[T](memory)[:inbox], countersOf(r.t, staging)
	if own.dst == private {
		own.dst = staging + inbox*size
	}
	if own.src == private {
		own.src = staging + inbox*size
		r.moveOtherLanes(mem.Slice[T](memory)[inbox:], r.src)
	}
	return own
}

// moveOtherLanes copies all but the caller's lane, for which it uses its own buffers.
func (r *laneReduction[T]) moveOtherLanes(dst, src []T) {
	move(dst[:r.lane.from], src[:r.lane.from])
	move(dst[r.lane.to:], src[r.lane.to:])
}

// at returns elements of the buffer at a global offset.
func (r *laneReduction[T]) at(offset int, s span) []T {
	return mem.Slice[T](r.t.Job().Bytes(offset+s.from*mem.Size[T](), s.len()*mem.Size[T]()))
}

func (r *laneReduction[T]) offsetsOf(member int) *offsets {
	return team.PayloadOf[offsets](r.t, member)
}

// operand returns part of a neighbour's source.
func (r *laneReduction[T]) operand(member int, s span) []T {
	if member == r.t.Rank() {
		return r.src[s.from:s.to:s.to]
	}
	return r.at(r.offsetsOf(member).src, s)
}

// result returns part of a neighbour's destination.
func (r *laneReduction[T]) result(member int, s span) []T {
	if member == r.t.Rank() {
		return r.dst[s.from:s.to:s.to]
	}
	return r.at(r.offsetsOf(member).dst, s)
}

// counterpart returns the member that has the caller's lane on a node.
func (r *laneReduction[T]) counterpart(node int) int { return r.t.Nodes()[node].Members[r.t.Place()] }

// putOperand puts data at an element of a counterpart's inbox.
func (r *laneReduction[T]) putOperand(node, at int, data []T) {
	member := r.counterpart(node)
	put(r.t, member, r.offsetsOf(member).staging+at*mem.Size[T](), mem.Bytes(data))
}

func (r *laneReduction[T]) signalOperands(node, piece int) {
	member := r.counterpart(node)
	signal(r.t, member, &countersOf(r.t, r.offsetsOf(member).staging).up[piece])
}

// sendResult puts a result where a counterpart's land, and signals it.
func (r *laneReduction[T]) sendResult(node, piece int, s span, result []T) {
	member := r.counterpart(node)
	to := r.offsetsOf(member)
	put(r.t, member, to.dst+s.from*mem.Size[T](), mem.Bytes(result))
	signal(r.t, member, &countersOf(r.t, to.staging).down[piece])
}

// landed returns a result that a counterpart has sent.
func (r *laneReduction[T]) landed(s span) []T { return r.at(r.offsetsOf(r.t.Rank()).dst, s) }

// distribute gives a result to every member on the caller's node.
func (r *laneReduction[T]) distribute(s span, result []T) {
	for _, member := range r.t.Neighbours() {
		move(r.result(member, s), result)
	}
}

// fold combines n terms from left to right, and returns the result: in sum, which may be
// one of them, unless there is only one.
func (r *laneReduction[T]) fold(sum []T, n int, term func(i int) []T) []T {
	if n == 1 {
		return term(0)
	}
	tile := tileOf[T]()
	for k := range ceilDiv(len(sum), tile) {
		left := part(term(0), k, tile)
		partial := scratch[T](r.t, forWork, len(left))
		for i := 1; i < n; i++ {
			if i == n-1 {
				partial = part(sum, k, tile)
			}
			r.op(partial, left, part(term(i), k, tile))
			left = partial
		}
	}
	return sum
}

// scatter is a reduce-scatter and an allgather among the nodes. The inbox has a slot for
// each member's operand, or if they are regroupable for each node's.
func (r *laneReduction[T]) scatter(regroupable bool) {
	t := r.t
	nodes, here, neighbours := len(t.Nodes()), t.NodeOf(t.Rank()), t.Neighbours()
	for distance := 1; distance < nodes; distance++ {
		node := (here + distance) % nodes
		s := r.lane.part(node, r.share)
		switch {
		case s.len() == 0:
			continue
		case regroupable:
			r.putOperand(node, here*r.share, r.fold(scratch[T](t, forSum, s.len()), len(neighbours), func(i int) []T { return r.operand(neighbours[i], s) }))
		default:
			for _, member := range neighbours {
				r.putOperand(node, member*r.share, r.operand(member, s))
			}
		}
		r.signalOperands(node, 0)
	}

	owners, own := ceilDiv(r.lane.len(), r.share), r.lane.part(here, r.share)
	if own.len() > 0 {
		await(t, &r.counts.up[0], nodes-1)
		sum := r.foldShare(own, regroupable)
		for distance := 1; distance < nodes; distance++ {
			r.sendResult((here+distance)%nodes, 0, own, sum)
		}
		r.distribute(own, sum)
		owners--
	}
	await(t, &r.counts.down[0], owners)
	for _, s := range [...]span{{r.lane.from, own.from}, {own.to, r.lane.to}} {
		r.distribute(s, r.landed(s))
	}
}

func (r *laneReduction[T]) foldShare(s span, regroupable bool) []T {
	t := r.t
	nodes, here, neighbours := len(t.Nodes()), t.NodeOf(t.Rank()), t.Neighbours()
	slot := func(i int) []T { return r.inbox[i*r.share:][:s.len()] }
	if regroupable {
		return r.fold(r.result(t.Rank(), s), len(neighbours)+nodes-1, func(i int) []T {
			if i < len(neighbours) {
				return r.operand(neighbours[i], s)
			}
			return slot((here + 1 + i - len(neighbours)) % nodes)
		})
	}
	return r.fold(r.result(t.Rank(), s), t.Size(), func(member int) []T {
		if t.NodeOf(member) == here {
			return r.operand(member, s)
		}
		return slot(member)
	})
}
