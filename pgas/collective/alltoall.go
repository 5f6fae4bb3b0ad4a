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
	mustCheck := core.Claim(mem.Bytes(dst), mem.Bytes(src))
	transpose(core, mem.Bytes(dst), mem.Bytes(src))
	end(core, mustCheck)
}

func transpose(t *team.Team, dst, src []byte) {
	x := exchange{t: t, src: src, blocks: t.Size()}
	own := x.prepare()
	blockSize, small := own.longest, own.protocol == inlined // the same on all members
	if !small {
		*extraOffset(t.NextPayload()) = directOffset(t, dst, blockSize)
	}
	x.shareDescriptors()
	canPut := !small && !t.SpansNodes() // there, a get takes no more copies
	for member := range x.fetches {
		f := &x.fetches[member]
		f.from, f.to, f.bytes = t.Rank()*blockSize, member*blockSize, blockSize
		canPut = canPut && *extraOffset(t.Payload(member)) != private
	}
	if !canPut {
		x.get(dst)
		return
	}
	// Every destination is symmetric, so put the blocks. Even a private source then
	// takes one copy, and no source leaves its owner's cache.
	for i := range t.Size() {
		member := (t.Rank() + i) % t.Size()
		mem.Copy(t.Job().Bytes(*extraOffset(t.Payload(member))+t.Rank()*blockSize, blockSize), x.block(member))
	}
	t.Barrier()
}

// extraOffset is a global offset that follows a descriptor whose source is not inline.
func extraOffset(payload []byte) *int { return mem.At[int](payload[mem.Size[descriptor]():]) }

// AllToAllV is AllToAll for blocks of any lengths: the first counts[0] elements of
// src go to rank 0, the next counts[1] to rank 1, and so on. It returns the received
// blocks in rank order, and a new slice of how many elements came from each member.
func AllToAllV[T any](t *pgas.Team, dst, src []T, counts []int) (all []T, received []int) {
	const call = "collective: AllToAllV"
	core, size := checked(t, call), mem.Size[T]()
	dst = fillable(dst)
	mustBeDisjoint(call, dst, src)
	mustHaveSize[T](call)
	checkCounts(call, counts, core.Size(), len(src))
	x := exchange{t: core, src: mem.Bytes(src), blocks: core.Size()}
	core.Begin(allToAllVKind, team.TypeOf[T](core, call), team.Args{}, len(x.src))

	// The table of block offsets follows the slots. Peers find it through extraOffset.
	tableSize := (core.Size() + 1) * mem.Size[int]()
	staging, offset := core.StagingBuffer(x.stagingSize() + tableSize)
	x.starts = mem.Slice[int](staging[x.stagingSize():])
	x.starts[0] = 0
	for rank, count := range counts {
		x.starts[rank+1] = x.starts[rank] + count*size
	}
	x.prepare()
	*extraOffset(core.NextPayload()) = offset + x.stagingSize()
	x.shareDescriptors()

	bounds := scratch[[2]int](core, forInbox, core.Size()) // of the caller's block in each source
	for member := range bounds {
		starts := mem.Slice[int](core.Job().Bytes(*extraOffset(core.Payload(member)), tableSize))
		core.Job().RMA.StartRead(core.WorldRank(member), mem.Bytes(bounds[member][:]), mem.Bytes(starts[core.Rank():][:2]))
	}
	total, received := 0, make([]int, core.Size())
	for member := range x.fetches {
		core.Job().RMA.FinishReads(core.WorldRank(member))
		f := &x.fetches[member]
		f.from, f.to, f.bytes = bounds[member][0], total, bounds[member][1]-bounds[member][0]
		total, received[member] = total+f.bytes, f.bytes/size
	}
	all = resized(dst, total/size)
	mustCheck := core.Claim(mem.Bytes(all), x.src[:x.starts[core.Size()]])
	x.get(mem.Bytes(all))
	end(core, mustCheck)
	return all, received
}

func checkCounts(call string, counts []int, members, length int) {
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
	fits := func(length, stride int) bool {
		return stride >= 1 && count <= ceilDiv(length, min(stride, length+1))/members
	}
	if count < 0 || !fits(len(dst), dstStride) || !fits(len(src), srcStride) {
		panic(fmt.Sprintf("%s: %d blocks of %d do not fit a dst of %d at stride %d and a src of %d at stride %d",
			call, members, count, len(dst), dstStride, len(src), srcStride))
	}
	mustBeDisjoint(call, dst, src)
	core.Begin(allToAllStridedKind, team.TypeOf[T](core, call), team.Args{A: count}, members*count*mem.Size[T]())
	mustCheck := core.ClaimStrided(mem.Bytes(dst), mem.Bytes(src), mem.Size[T](), dstStride, srcStride, members*count)

	// Pack, exchange and unpack a bounded part of every block at a time.
	perRound := max(slotSizeOf(core)/max(members*mem.Size[T](), 1), 1)
	for done := 0; done == 0 || done < count; done += perRound {
		n := min(perRound, count-done)
		out, in := scratch[T](core, forWork, members*n), scratch[T](core, forMoreWork, members*n)
		for i := range out {
			out[i] = src[(i/n*count+done+i%n)*srcStride]
		}
		transpose(core, mem.Bytes(in), mem.Bytes(out))
		for i := range in {
			dst[(i/n*count+done+i%n)*dstStride] = in[i]
		}
	}
	end(core, mustCheck)
}
