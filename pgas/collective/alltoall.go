package collective

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
)

var (
	allToAllKind        = team.NewKind("collective.AllToAll", "length")
	allToAllVKind       = team.NewKind("collective.AllToAllV")
	allToAllStridedKind = team.NewKind("collective.AllToAllStrided", "count")
)

// AllToAll divides src into one block for each member. Block l of member k becomes
// block k of member l's dst.
func AllToAll[T any](t *pgas.Team, dst, src []T) {
	const call = "collective: AllToAll"
	core := checked(t, call)
	if len(src)%core.Size() != 0 {
		panic(fmt.Sprintf("%s: %d elements do not divide into blocks for %d members", call, len(src), core.Size()))
	}
	dst = fitted(call, dst, src)
	mustBeDisjoint(call, dst, src)
	core.Begin(allToAllKind, team.TypeOf[T](core, call), team.Args{A: len(src)}, len(mem.Bytes(src)))
	transpose(core, mem.Bytes(dst), mem.Bytes(src))
	core.End()
}

func transpose(t *team.Team, dst, src []byte) {
	x := exchange{t: t, src: src, lanes: t.Size()}
	own := x.prepare()
	block, small := own.longest, own.carriage == inNote // the same on all
	if !small {
		*annex(t.NextPayload()) = locate(t, dst, block)
	}
	x.meet()
	push := !small
	for member := range x.routes {
		r := &x.routes[member]
		r.from, r.to, r.bytes = t.Rank()*block, member*block, block
		push = push && *annex(t.Payload(member)) != private
	}
	if !push {
		x.pull(dst)
		return
	}
	// With every destination symmetric, even a private source takes one copy, and
	// no source leaves its owner's cache.
	for i := range t.Size() {
		member := (t.Rank() + i) % t.Size()
		mem.Copy(t.Job().Bytes(*annex(t.Payload(member))+t.Rank()*block, block), x.lane(member))
	}
	t.Step()
}

// annex is a location that follows an offer whose source is not in the note.
func annex(note []byte) *int { return mem.At[int](note[mem.Size[offer]():]) }

// AllToAllV is AllToAll for blocks of any lengths: the first counts[0] elements of
// src go to rank 0, the next counts[1] to rank 1, and so on. It returns what came,
// in rank order, and a new slice of how many elements came from each member.
func AllToAllV[T any](t *pgas.Team, dst, src []T, counts []int) (all []T, received []int) {
	const call = "collective: AllToAllV"
	core, size := checked(t, call), mem.Size[T]()
	dst = room(dst)
	mustBeDisjoint(call, dst, src)
	mustHaveSize[T](call)
	mustFit(call, counts, core.Size(), len(src))
	x := exchange{t: core, src: mem.Bytes(src), lanes: core.Size()}
	core.Begin(allToAllVKind, team.TypeOf[T](core, call), team.Args{}, len(x.src))

	// The table of lanes lies behind the slots, and its location in the annex.
	tableSize := (core.Size() + 1) * mem.Size[int]()
	stage, location := core.StagingBuffer(x.stageSize() + tableSize)
	x.starts = mem.Slice[int](stage[x.stageSize():])
	x.starts[0] = 0
	for rank, count := range counts {
		x.starts[rank+1] = x.starts[rank] + count*size
	}
	x.prepare()
	*annex(core.NextPayload()) = location + x.stageSize()
	x.meet()

	total, received := 0, make([]int, core.Size())
	for member := range x.routes {
		starts := mem.Slice[int](core.Job().Bytes(*annex(core.Payload(member)), tableSize))[core.Rank():]
		r := &x.routes[member]
		r.from, r.to, r.bytes = starts[0], total, starts[1]-starts[0]
		total, received[member] = total+r.bytes, r.bytes/size
	}
	all = resized(dst, total/size)
	x.pull(mem.Bytes(all))
	core.End()
	return all, received
}

func mustFit(call string, counts []int, members, length int) {
	if len(counts) != members {
		panic(fmt.Sprintf("%s: %d counts for a team of %d", call, len(counts), members))
	}
	left := length
	for rank, count := range counts {
		if count < 0 || count > left {
			panic(fmt.Sprintf("%s: counts[%d] is %d, with %d of src's %d elements left", call, rank, count, left, length))
		}
		left -= count
	}
}

// AllToAllStrided is AllToAll for blocks of count elements, in buffers of which
// only every dstStride-th and srcStride-th element takes part. Gaps are untouched.
func AllToAllStrided[T any](t *pgas.Team, dst, src []T, dstStride, srcStride, count int) {
	const call = "collective: AllToAllStrided"
	core := checked(t, call)
	members := core.Size()
	holds := func(length, stride int) bool {
		return stride >= 1 && count <= ceilDiv(length, min(stride, length+1))/members
	}
	if count < 0 || !holds(len(dst), dstStride) || !holds(len(src), srcStride) {
		panic(fmt.Sprintf("%s: %d blocks of %d do not fit a dst of %d at stride %d and a src of %d at stride %d",
			call, members, count, len(dst), dstStride, len(src), srcStride))
	}
	mustBeDisjoint(call, dst, src)
	core.Begin(allToAllStridedKind, team.TypeOf[T](core, call), team.Args{A: count}, members*count*mem.Size[T]())

	// A bounded part of every block at a time is packed, exchanged and unpacked.
	most := max(slotSize/max(members*mem.Size[T](), 1), 1)
	for done := 0; done == 0 || done < count; done += most {
		n := min(most, count-done)
		out, in := scratch[T](core, forWork, members*n), scratch[T](core, forMoreWork, members*n)
		for i := range out {
			out[i] = src[(i/n*count+done+i%n)*srcStride]
		}
		transpose(core, mem.Bytes(in), mem.Bytes(out))
		for i := range in {
			dst[(i/n*count+done+i%n)*dstStride] = in[i]
		}
	}
	core.End()
}
