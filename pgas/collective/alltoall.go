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
	if t.SpansNodes() && !fitsInline(src) {
		transposeAcrossNodes(t, dst, src)
		return
	}
	x := exchange{t: t, src: src, blocks: t.Size()}
	own := x.prepare()
	blockSize, small := own.longest, own.protocol == inlined // the same on all members
	if !small {
		*extraOffset(t.NextPayload()) = directOffset(t, dst, blockSize)
	}
	x.shareDescriptors()
	canPut := !small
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
	sent := checkCounts(call, counts, core.Size(), len(src))
	core.Begin(allToAllVKind, team.TypeOf[T](core, call), team.Args{}, len(src)*size)
	received = make([]int, core.Size())
	if core.SpansNodes() {
		return allToAllVAcrossNodes(core, dst, src[:sent], counts, received), received
	}

	// The table of block offsets follows the slots. Peers find it through extraOffset.
	x := exchange{t: core, src: mem.Bytes(src[:sent]), blocks: core.Size()}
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

	total := 0
	for member := range x.fetches {
		bounds := mem.Slice[int](core.Job().Bytes(*extraOffset(core.Payload(member)), tableSize))[core.Rank():]
		f := &x.fetches[member]
		f.from, f.to, f.bytes = bounds[0], total, bounds[1]-bounds[0]
		total, received[member] = total+f.bytes, f.bytes/size
	}
	all = resized(dst, total/size)
	mustCheck := core.Claim(mem.Bytes(all), x.src)
	x.get(mem.Bytes(all))
	end(core, mustCheck)
	return all, received
}

// allToAllVAcrossNodes finishes that call. Senders put their blocks, so they first tell the
// receivers how long those are, and hear back where they go.
func allToAllVAcrossNodes[T any](t *team.Team, dst, src []T, counts, received []int) (all []T) {
	transpose(t, mem.Bytes(received), mem.Bytes(counts))
	here, there, total := scratch[int](t, forWork, t.Size()), scratch[int](t, forMoreWork, t.Size()), 0
	for member, count := range received {
		here[member], total = total, total+count
	}
	transpose(t, mem.Bytes(there), mem.Bytes(here))

	d, size, from := newDelivery(t, t.Size()), mem.Size[T](), 0
	for member, count := range counts {
		d.out[member], from = parcel{from: from * size, to: there[member] * size, bytes: count * size}, from+count
		d.in[member] = parcel{to: here[member] * size, bytes: received[member] * size}
	}
	all = resized(dst, total)
	mustCheck := t.Claim(mem.Bytes(all), mem.Bytes(src))
	d.run(mem.Bytes(all), mem.Bytes(src))
	end(t, mustCheck)
	return all
}

// checkCounts returns their sum.
func checkCounts(call string, counts []int, members, length int) int {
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
	return length - left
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
	bound := slotSize
	if core.SpansNodes() {
		bound = roundSize() / 4 // a sync step costs more than a cache miss
	}
	perRound := max(bound/max(members*mem.Size[T](), 1), 1)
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
