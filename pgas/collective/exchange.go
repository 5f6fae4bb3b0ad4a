package collective

import (
	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
)

// exchange is the data movement under Broadcast, Collect and AllToAll, on one node. Each member
// publishes a descriptor of its source, which is divided into blocks: one for all
// readers, or one for each. Then each member gets its blocks from the others.
//
// A small source travels in the inline payload of a sync step, and a symmetric one is
// read in place if directOffset allows. Any other is double-buffered through its owner's
// staging buffer: between two sync steps readers copy chunk k of every block from slot
// k%2, while the owner writes chunk k+1 to the other slot. Unless all sources are
// inline, a last sync step tells each owner that its readers are done.
type exchange struct {
	t       *team.Team
	src     []byte
	blocks  int
	starts  []int // where each block starts, and the last ends; nil if all are equal
	staging []byte
	fetches []fetch
}

// descriptor starts a member's inline payload. It is short, so that a small source
// fits in the cache line of the sync step's flag.
type descriptor struct {
	offset   int // global offset of the source, or of its staging buffer
	longest  int // bytes in the longest block
	protocol protocol
}

// fitsInline reports whether a source can follow its descriptor.
func fitsInline(src []byte) bool { return len(src) <= team.PayloadSize-mem.Size[descriptor]() }

type protocol int

const (
	inlined protocol = iota
	direct
	staged
	delivered // across nodes, where only an inline source is got: see delivery
)

// fetch is what the caller gets from one member.
type fetch struct {
	descriptor
	from, to, bytes int // offsets in that member's source and in the destination
}

func (x *exchange) block(i int) []byte {
	if x.starts != nil {
		return x.src[x.starts[i]:x.starts[i+1]]
	}
	size := len(x.src) / x.blocks
	return x.src[i*size:][:size]
}

// chunkSize returns how many bytes of one block a slot holds.
func (x *exchange) chunkSize() int { return max(slotSize/x.blocks&^63, 256) }

func (x *exchange) stagingSize() int {
	if x.blocks == 1 {
		return min(2*x.chunkSize(), alloc.RoundUp(len(x.src), alloc.Granule))
	}
	return 2 * x.blocks * x.chunkSize()
}

// prepare writes the caller's descriptor into the next sync step's payload.
func (x *exchange) prepare() *descriptor {
	payload := x.t.NextPayload()
	own, rest := mem.At[descriptor](payload), payload[mem.Size[descriptor]():]
	*own = descriptor{longest: len(x.block(0))}
	for i := 1; i < len(x.starts)-1; i++ {
		own.longest = max(own.longest, len(x.block(i)))
	}
	if fitsInline(x.src) && x.starts == nil {
		copy(rest, x.src)
		return own
	}
	if x.t.SpansNodes() {
		own.protocol = delivered
		return own
	}
	own.offset = directOffset(x.t, x.src, len(x.src)/x.blocks)
	if own.offset != private {
		own.protocol = direct
	} else {
		own.protocol = staged
		x.staging, own.offset = x.t.StagingBuffer(x.stagingSize())
		x.stageChunk(0)
	}
	return own
}

// shareDescriptors is a sync step. The caller then fills in the rest of each fetch.
func (x *exchange) shareDescriptors() {
	x.t.Step()
	x.fetches = scratch[fetch](x.t, forPeers, x.t.Size())
	for member := range x.fetches {
		x.fetches[member] = fetch{descriptor: *team.PayloadOf[descriptor](x.t, member)}
	}
}

// slot returns the offset in a staging buffer of a block's k-th chunk.
func (x *exchange) slot(k, block int) int { return (k%2*x.blocks + block) * x.chunkSize() }

func (x *exchange) stageChunk(k int) {
	for i := range x.blocks {
		if block := x.block(i); k*x.chunkSize() < len(block) && (x.blocks == 1 || i != x.t.Rank()) {
			block = block[k*x.chunkSize() : min((k+1)*x.chunkSize(), len(block))]
			mem.Copy(x.staging[x.slot(k, i):][:len(block)], block)
		}
	}
}

// get carries out the fetches, into dst.
func (x *exchange) get(dst []byte) {
	chunks := 0
	for member := range x.fetches {
		switch f := &x.fetches[member]; f.protocol {
		case inlined:
			copy(dst[f.to:][:f.bytes], x.t.Payload(member)[mem.Size[descriptor]()+f.from:])
		case direct:
			chunks = max(chunks, 1)
		default:
			chunks = max(chunks, 1, ceilDiv(f.longest, x.chunkSize()))
		}
	}
	for k := range chunks {
		if x.staging != nil {
			x.stageChunk(k + 1)
		}
		for i := range x.fetches {
			x.getChunk(dst, (x.t.Rank()+i)%len(x.fetches), k) // staggered, to spread the load
		}
		x.t.Step()
	}
}

// getChunk gets chunk k of a fetch. A source that is read in place is one chunk, however long.
func (x *exchange) getChunk(dst []byte, member, k int) {
	f := &x.fetches[member]
	offset, done, bytes := f.offset+f.from, 0, f.bytes
	if f.protocol == staged {
		offset, done = f.offset+x.slot(k, x.t.Rank()%x.blocks), k*x.chunkSize()
		bytes = min(x.chunkSize(), f.bytes-done)
	}
	switch {
	case bytes <= 0 || f.protocol == inlined || f.protocol == direct && k > 0:
	case member == x.t.Rank():
		mem.Copy(dst[f.to+done:][:bytes], x.src[f.from+done:][:bytes])
	default:
		mem.Copy(dst[f.to+done:][:bytes], x.t.Job().Bytes(offset, bytes))
	}
}
