package collective

// This file has the two algorithms of a laneReduction in which a partial result travels
// from node to node, piece by piece, and each folds in its members' operands.

// hop is a node's turn with a partial result.
type hop struct {
	members []int // whose operands it folds in
	inputs  int   // partial results that come first, each in a lane's worth of the inbox
	signals int   // what a piece's counter shows once they have come

	next, slot int // the node that goes on, and which of its inputs this is
}

// nobody is the next node of the last hop.
const nobody = -1

// chain passes the partial result along the ranks. A node with several runs of them has a
// hop for each. All use one inbox: a piece comes back only after the last hop has sent it on.
func (r *laneReduction[T]) chain() {
	t := r.t
	// The nodes' links carry the partial results too, which favours a line for the way back.
	down := spreadingTree(t, t.NodeOf(t.Size()-1), 2*ceilDiv(len(r.src), r.piece))
	var h hop
	for rest := t.Neighbours(); len(rest) > 0; rest = rest[len(h.members):] {
		run := 1
		for run < len(rest) && rest[run] == rest[0]+run {
			run++
		}
		h.members, h.inputs, h.next = rest[:run], min(rest[0], 1), nobody
		h.signals += h.inputs
		if after := rest[0] + run; after < t.Size() {
			h.next = t.NodeOf(after)
		}
		r.climb(h, down)
	}
	if r.scope == &reduction {
		r.descend(down)
	}
}

// tree combines the nodes' operands up a binary tree, which takes the fewest packets.
func (r *laneReduction[T]) tree() {
	up := newTree(r.t, 0, 2)
	h := hop{members: r.t.Neighbours(), inputs: up.children(), signals: up.children(), next: nobody}
	if up.own > 0 {
		h.next, h.slot = up.parent()
	}
	r.climb(h, up)
	r.descend(up)
}

// climb takes one hop. The last of a reduction starts each piece down the tree.
func (r *laneReduction[T]) climb(h hop, down tree) {
	for p := range ceilDiv(r.lane.len(), r.piece) {
		s := r.lane.part(p, r.piece)
		await(r.t, &r.counts.up[p], h.signals)
		term := func(i int) []T {
			if i < h.inputs {
				return r.inbox[i*r.lane.len()+p*r.piece:][:s.len()]
			}
			return r.operand(h.members[i-h.inputs], s)
		}
		sum := scratch[T](r.t, forSum, s.len())
		if r.scope == &reduction {
			sum = r.fold(sum, h.inputs+len(h.members), term)
		} else {
			r.scanPiece(sum, h, s, term)
		}
		switch {
		case h.next != nobody:
			r.putOperand(h.next, h.slot*r.lane.len()+p*r.piece, sum)
			r.signalOperands(h.next, p)
		case r.scope == &reduction:
			r.relay(down, p, sum)
		}
	}
}

// scanPiece writes the results of a hop's members, and leaves the total in sum.
func (r *laneReduction[T]) scanPiece(sum []T, h hop, s span, term func(i int) []T) {
	tile := tileOf[T]()
	for k := range ceilDiv(len(sum), tile) {
		var before []T
		if h.inputs > 0 {
			before = part(term(0), k, tile)
		}
		total := part(sum, k, tile)
		move(total, scanTile(r.t, r.scope, r.op, before, len(total), len(h.members), func(i int) (operand, result []T) {
			return part(term(h.inputs+i), k, tile), r.result(h.members[i], s.part(k, tile))
		}))
	}
}

// descend receives the result, on all nodes but the root.
func (r *laneReduction[T]) descend(down tree) {
	if down.own == 0 {
		return
	}
	for p := range ceilDiv(r.lane.len(), r.piece) {
		await(r.t, &r.counts.down[p], 1)
		r.relay(down, p, r.landed(r.lane.part(p, r.piece)))
	}
}

func (r *laneReduction[T]) relay(down tree, p int, result []T) {
	s := r.lane.part(p, r.piece)
	for i := range down.children() {
		r.sendResult(down.child(i), p, s, result)
	}
	r.distribute(s, result)
}
