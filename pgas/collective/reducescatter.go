package collective

import (
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas/collective/internal/simd"
)

// folding is a large reduction or scan. The buffers go by in chunks, and each
// member takes a share of each chunk: it reads that share of every source, and
// writes that share of every destination. So each element is computed once.
//
// A symmetric buffer is used in place. A private one is stood in for by a slot of
// its owner's stage, where the results overwrite the operands. If all buffers are
// symmetric, there is one chunk.
//
// Between two meetings a member works on chunk k in everyone's slot k%2, while in
// its own other slot it swaps the results of chunk k-1 for the operands of k+1.
// The last meeting tells it that nobody uses its buffers or its stage any more.
type folding[T any] struct {
	t        *team.Team
	scope    *scope
	op       Op[T]
	dst, src []T

	own   places
	all   []places
	slot  int // elements in a slot
	chunk int // elements in a chunk
}

type places struct{ dst, src, stage int }

// tileSize keeps a partial result in the level-1 cache while operands stream past.
const tileSize = 8 << 10

func fold[T any](t *team.Team, s *scope, op Op[T], dst, src []T) {
	f := folding[T]{t: t, scope: s, op: op, dst: dst, src: src}
	share := len(mem.Bytes(src)) / t.Size()
	f.own = places{dst: locate(t, mem.Bytes(dst), share), src: locate(t, mem.Bytes(src), share)}
	f.slot = max(slotSize/mem.Size[T](), 1)
	f.chunk = f.slot
	if f.own.staged() {
		_, f.own.stage = t.StagingBuffer(min(2*f.slot, len(src)) * mem.Size[T]())
	}
	f.stage(0)
	team.Exchange(t, f.own)

	f.all, f.chunk = scratch[places](t, forPeers, t.Size()), len(f.src)
	for member := range f.all {
		if f.all[member] = *team.PayloadOf[places](t, member); f.all[member].staged() {
			f.chunk = f.slot
		}
	}
	chunks := ceilDiv(len(f.src), f.chunk)
	for k := range chunks {
		if k > 0 {
			f.unstage(k - 1)
		}
		f.stage(k + 1)
		f.foldShare(k)
		t.Step()
	}
	f.unstage(chunks - 1)
}

func (p places) staged() bool { return p.dst == private || p.src == private }

// bounds returns where chunk k starts and ends, and the caller's share in between.
func (f *folding[T]) bounds(k int) (start, from, to, end int) {
	start, end = min(k*f.chunk, len(f.src)), min((k+1)*f.chunk, len(f.src))
	// Whole vectors: no two members write one cache line, and the same elements
	// fall to a kernel's scalar tail however the buffers are divided.
	grain := max(simd.Stride/mem.Size[T](), 1)
	share := ceilDiv(ceilDiv(end-start, grain), f.t.Size()) * grain
	from = min(start+f.t.Rank()*share, end)
	return start, from, min(from+share, end), end
}

// window returns elements of the buffer at a location, or of its stand-in.
func (f *folding[T]) window(location, stage, from, to int) []T {
	size, first := mem.Size[T](), from
	if location == private {
		location, first = stage, from%(2*f.slot)
	}
	return mem.Slice[T](f.t.Job().Bytes(location+first*size, (to-from)*size))
}

func (f *folding[T]) stage(k int) {
	if f.own.src == private {
		start, from, to, end := f.bounds(k)
		move(f.window(private, f.own.stage, start, from), f.src[start:from])
		move(f.window(private, f.own.stage, to, end), f.src[to:end])
	}
}

func (f *folding[T]) unstage(k int) {
	if f.own.dst == private {
		start, from, to, end := f.bounds(k)
		move(f.dst[start:from], f.window(private, f.own.stage, start, from))
		move(f.dst[to:end], f.window(private, f.own.stage, to, end))
	}
}

func (f *folding[T]) operand(member, from, to int) []T {
	if member == f.t.Rank() {
		return f.src[from:to:to]
	}
	return f.window(f.all[member].src, f.all[member].stage, from, to)
}

func (f *folding[T]) result(member, from, to int) []T {
	if member == f.t.Rank() {
		return f.dst[from:to:to]
	}
	return f.window(f.all[member].dst, f.all[member].stage, from, to)
}

func (f *folding[T]) foldShare(k int) {
	tile := max(tileSize/mem.Size[T](), 1)
	for _, from, to, _ := f.bounds(k); from < to; from += tile {
		if f.scope == &reduction {
			f.reduceTile(from, min(from+tile, to))
		} else {
			f.scanTile(from, min(from+tile, to))
		}
	}
}

func (f *folding[T]) reduceTile(from, to int) {
	sum := f.dst[from:to:to]
	if mem.Address(f.dst) == mem.Address(f.src) && f.t.Rank() > 1 {
		sum = scratch[T](f.t, forWork, to-from) // our operand is not among the first two
	}
	left := f.operand(0, from, to)
	for member := 1; member < len(f.all); member++ {
		f.op(sum, left, f.operand(member, from, to))
		left = sum
	}
	for member := range f.all {
		move(f.result(member, from, to), left)
	}
}

// scanTile reads each operand before it writes that member's result over it.
func (f *folding[T]) scanTile(from, to int) {
	before, through := scratch[T](f.t, forWork, to-from), scratch[T](f.t, forMoreWork, to-from)
	clear(before)
	for member := range f.all {
		if member == 0 {
			move(through, f.operand(0, from, to))
		} else {
			f.op(through, before, f.operand(member, from, to))
		}
		if f.scope == &inclusive {
			move(f.result(member, from, to), through)
		} else {
			move(f.result(member, from, to), before)
		}
		before, through = through, before
	}
}

func move[T any](dst, src []T) {
	if mem.Address(dst) != mem.Address(src) {
		mem.Copy(mem.Bytes(dst), mem.Bytes(src))
	}
}
