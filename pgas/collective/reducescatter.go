package collective

import (
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas/collective/internal/simd"
)

// reduceScatter is a large reduction or scan on one node, as a fused reduce-scatter and allgather.
// The buffers are processed in chunks. Each member reads its share of a chunk from every
// source, and writes that share to every destination, so each element is computed once.
//
// A symmetric buffer is used in place; if all are symmetric, there is one chunk. A private
// one goes through its owner's staging buffer, where the results overwrite the operands.
//
// Between two sync steps a member works on chunk k in everyone's slot k%2, while in
// its own other slot it swaps the results of chunk k-1 for the operands of k+1.
// After the last sync step no peer uses its buffers or its staging buffer.
type reduceScatter[T any] struct {
	t        *team.Team
	scope    *scope
	op       Op[T]
	dst, src []T

	own   offsets
	all   []offsets
	slot  int // elements in a slot
	chunk int // elements in a chunk
}

// offsets holds the global offset of each of a member's buffers, or private.
type offsets struct{ dst, src, staging int }

// tileOf returns how many elements of a partial result stay in the level-1 cache while operands stream past.
func tileOf[T any]() int { return max(8<<10/mem.Size[T](), 1) }

// wholeVectors rounds a count of elements up. If buffers are divided only so, no two members write
// one cache line, and the same elements fall to the scalar tail of a SIMD loop in any division.
func wholeVectors[T any](n int) int {
	grain := max(simd.Stride/mem.Size[T](), 1)
	return ceilDiv(n, grain) * grain
}

func combineOnOneNode[T any](t *team.Team, s *scope, op Op[T], note team.Note, dst, src []T) {
	slot := max(slotSize/mem.Size[T](), 1)
	r := reduceScatter[T]{t: t, scope: s, op: op, dst: dst, src: src, slot: slot, chunk: slot}
	share := len(mem.Bytes(src)) / t.Size()
	r.own = offsets{dst: directOffset(t, mem.Bytes(dst), share), src: directOffset(t, mem.Bytes(src), share)}
	if r.own.staged() {
		_, r.own.staging = t.StagingBuffer(min(2*r.slot, len(src)) * mem.Size[T]())
	}
	r.stage(0)
	shareOffsets(t, r.own, note)

	r.all, r.chunk = scratch[offsets](t, forPeers, t.Size()), len(r.src)
	for member := range r.all {
		r.all[member] = *team.PayloadOf[offsets](t, member)
		if r.all[member].staged() {
			r.chunk = r.slot
		}
	}
	chunks := ceilDiv(len(r.src), r.chunk)
	for k := range chunks {
		if k > 0 {
			r.unstage(k - 1)
		}
		r.stage(k + 1)
		r.combineShare(k)
		t.Step()
	}
	r.unstage(chunks - 1)
}

func (o offsets) staged() bool { return o.dst == private || o.src == private }

// bounds returns where chunk k starts and ends, and the caller's share in between.
func (r *reduceScatter[T]) bounds(k int) (start, from, to, end int) {
	start, end = min(k*r.chunk, len(r.src)), min((k+1)*r.chunk, len(r.src))
	share := wholeVectors[T](ceilDiv(end-start, r.t.Size()))
	from = min(start+r.t.Rank()*share, end)
	return start, from, min(from+share, end), end
}

// window returns elements of the buffer at a global offset, or of its staged copy.
func (r *reduceScatter[T]) window(offset, staging, from, to int) []T {
	size, first := mem.Size[T](), from
	if offset == private {
		offset, first = staging, from%(2*r.slot)
	}
	return mem.Slice[T](r.t.Job().Bytes(offset+first*size, (to-from)*size))
}

func (r *reduceScatter[T]) stage(k int) {
	if r.own.src == private {
		start, from, to, end := r.bounds(k)
		move(r.window(private, r.own.staging, start, from), r.src[start:from])
		move(r.window(private, r.own.staging, to, end), r.src[to:end])
	}
}

func (r *reduceScatter[T]) unstage(k int) {
	if r.own.dst == private {
		start, from, to, end := r.bounds(k)
		move(r.dst[start:from], r.window(private, r.own.staging, start, from))
		move(r.dst[to:end], r.window(private, r.own.staging, to, end))
	}
}

func (r *reduceScatter[T]) operand(member, from, to int) []T {
	if member == r.t.Rank() {
		return r.src[from:to:to]
	}
	return r.window(r.all[member].src, r.all[member].staging, from, to)
}

func (r *reduceScatter[T]) result(member, from, to int) []T {
	if member == r.t.Rank() {
		return r.dst[from:to:to]
	}
	return r.window(r.all[member].dst, r.all[member].staging, from, to)
}

func (r *reduceScatter[T]) combineShare(k int) {
	tile := tileOf[T]()
	for _, from, to, _ := r.bounds(k); from < to; from += tile {
		if r.scope == &reduction {
			r.reduceTile(from, min(from+tile, to))
		} else {
			end := min(from+tile, to)
			scanTile(r.t, r.scope, r.op, nil, end-from, len(r.all), func(member int) (operand, result []T) {
				return r.operand(member, from, end), r.result(member, from, end)
			})
		}
	}
}

func (r *reduceScatter[T]) reduceTile(from, to int) {
	sum := r.dst[from:to:to]
	if mem.Address(r.dst) == mem.Address(r.src) && r.t.Rank() > 1 {
		sum = scratch[T](r.t, forWork, to-from) // our operand is not among the first two
	}
	left := r.operand(0, from, to)
	for member := 1; member < len(r.all); member++ {
		r.op(sum, left, r.operand(member, from, to))
		left = sum
	}
	for member := range r.all {
		move(r.result(member, from, to), left)
	}
}

// scanTile scans n elements over some members, and returns their total. That starts from
// before, unless it is nil. It reads each operand before it writes that member's result over it.
func scanTile[T any](t *team.Team, s *scope, op Op[T], before []T, n, members int, buffers func(i int) (operand, result []T)) []T {
	through, spare := scratch[T](t, forWork, n), scratch[T](t, forMoreWork, n)
	for i := range members {
		operand, result := buffers(i)
		if before == nil {
			move(through, operand)
		} else {
			op(through, before, operand)
		}
		switch {
		case s == &inclusive:
			move(result, through)
		case before == nil:
			clear(result)
		default:
			move(result, before)
		}
		before, through, spare = through, spare, through
	}
	return before
}
