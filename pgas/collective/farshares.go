package collective

import (
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
)

// This file moves a reduceScatter's shares between nodes. A member gets its share of the
// far operands into its inbox, combines them in rank order as it would on one node, and
// puts the results. Combining each node's operands first would send less, but the bits
// would then depend on where the members run.

func (r *reduceScatter[T]) isFar(member int) bool { return r.inbox != nil && isFar(r.t, member) }

// inboxOf returns the copy of a far member's operands. A scan's results overwrite them.
func (r *reduceScatter[T]) inboxOf(member, from, to int) []T {
	first := member*(len(r.inbox)/len(r.all)) + from - r.inboxFrom
	return r.inbox[first:][: to-from : to-from]
}

// combineAcrossNodes is combineShare for a team that spans nodes.
func (r *reduceScatter[T]) combineAcrossNodes(k int) {
	if _, from, to, _ := r.bounds(k); from < to {
		r.inbox, r.inboxFrom = scratch[T](r.t, forInbox, len(r.all)*(to-from)), from
		r.getOperands(from, to)
		r.combineShare(k)
		r.putResults(from, to)
	}
	if r.scope == &reduction && sharesNodes(r.t) {
		r.t.Step()
		r.copyFromReceivers(k)
	}
}

// farMembers yields the members on other nodes, staggered to spread the load.
func (r *reduceScatter[T]) farMembers(yield func(member int) bool) {
	for i := range r.all {
		member := (r.t.Rank() + i) % len(r.all)
		if isFar(r.t, member) && !yield(member) {
			return
		}
	}
}

func (r *reduceScatter[T]) getOperands(from, to int) {
	endpoint := r.t.Job().RMA
	for member := range r.farMembers {
		src := r.window(r.all[member].src, r.all[member].staging, from, to)
		endpoint.StartRead(r.t.WorldRank(member), mem.Bytes(r.inboxOf(member, from, to)), mem.Bytes(src))
	}
	for member := range r.farMembers {
		endpoint.FinishReads(r.t.WorldRank(member))
	}
}

// putResults gives each far member its part of a scan, or each far node a reduction's.
func (r *reduceScatter[T]) putResults(from, to int) {
	endpoint := r.t.Job().RMA
	for member := range r.farMembers {
		dst := mem.Bytes(r.window(r.all[member].dst, r.all[member].staging, from, to))
		switch {
		case r.scope != &reduction:
			endpoint.StartWrite(r.t.WorldRank(member), dst, mem.Bytes(r.inboxOf(member, from, to)))
		case member == r.receiver(r.t.NodeOf(member), r.t.Rank()):
			endpoint.StartWrite(r.t.WorldRank(member), dst, mem.Bytes(r.dst[from:to]))
		}
	}
	for member := range r.farMembers {
		endpoint.FinishWrites(r.t.WorldRank(member))
	}
}

// receiver returns the member of a node to which a far member puts its share of a
// reduction. It has the same place on its node, so that all take part.
func (r *reduceScatter[T]) receiver(node, sender int) int {
	place, _ := slices.BinarySearch(r.t.Nodes()[r.t.NodeOf(sender)].Members, sender)
	members := r.t.Nodes()[node].Members
	return members[place%len(members)]
}

// copyFromReceivers completes chunk k with the shares that came to the caller's neighbours.
// They leave those in place until the next sync step.
func (r *reduceScatter[T]) copyFromReceivers(k int) {
	for sender := range r.farMembers {
		if _, from, to, _ := r.boundsOf(sender, k); from < to {
			holder := r.all[r.receiver(r.t.NodeOf(r.t.Rank()), sender)]
			move(r.window(r.own.dst, r.own.staging, from, to), r.window(holder.dst, holder.staging, from, to))
		}
	}
}
