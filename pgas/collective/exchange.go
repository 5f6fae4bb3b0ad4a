package collective

import (
	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
)

// exchange is the data movement under Broadcast, Collect and AllToAll. Each member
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
	pipeline
}

// pipeline is the caller's place among members that relay: their source is the buffer that
// they are filling. It is zero if none do. A member that is lag relays away from the origin
// gets chunk k after sync step k+lag.
type pipeline struct {
	lag, maxLag int // the caller's, and at least every member's
	relays      bool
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
func (x *exchange) chunkSize() int { return max(slotSizeOf(x.t)/x.blocks&^63, 256) }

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
	own.offset = directOffset(x.t, x.src, len(x.src)/x.blocks)
	if own.offset != private {
		own.protocol = direct
	} else {
		own.protocol = staged
		x.staging, own.offset = x.t.StagingBuffer(x.stagingSize())
		if !x.relays {
			x.stageChunk(0)
		}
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
		switch f := &x.fetches[member]; {
		case f.protocol == inlined:
			copy(dst[f.to:][:f.bytes], x.t.Payload(member)[mem.Size[descriptor]()+f.from:])
		case x.atOnce(f):
			chunks = max(chunks, 1)
		default:
			chunks = max(chunks, 1, ceilDiv(f.longest, x.chunkSize()))
		}
	}
	for step := range chunks + x.maxLag {
		if k := step - x.lag; k >= 0 && k < chunks {
			x.getChunks(dst, k)
		}
		x.t.Step()
	}
}

// atOnce reports whether a fetch is a single chunk, however long.
func (x *exchange) atOnce(f *fetch) bool { return f.protocol == direct && x.maxLag == 0 }

// getChunks gets chunk k of every fetch, and stages what readers get after the next sync step.
func (x *exchange) getChunks(dst []byte, k int) {
	if x.staging != nil && !x.relays {
		x.stageChunk(k + 1)
	}
	far := farReads{t: x.t}
	for i := range x.fetches {
		member := (x.t.Rank() + i) % len(x.fetches) // staggered, to spread the load
		switch c := x.chunk(member, k); {
		case c.bytes <= 0:
		case member == x.t.Rank():
			f := &x.fetches[member]
			mem.Copy(dst[c.to:][:c.bytes], x.src[f.from+c.to-f.to:][:c.bytes])
		case isFar(x.t, member):
			far.start(dst, c)
		default:
			mem.Copy(dst[c.to:][:c.bytes], x.t.Job().Bytes(c.offset, c.bytes))
		}
	}
	far.finish(dst)
	if x.staging != nil && x.relays {
		x.stageChunk(k)
	}
}

// chunk is the part of a fetch that is read between two sync steps.
type chunk struct {
	member    int
	offset    int // global
	to, bytes int // in the destination; there is nothing to read unless bytes is positive
}

func (x *exchange) chunk(member, k int) chunk {
	f := &x.fetches[member]
	switch {
	case f.protocol == inlined || x.atOnce(f) && k > 0:
		return chunk{}
	case x.atOnce(f):
		return chunk{member, f.offset + f.from, f.to, f.bytes}
	}
	done := k * x.chunkSize()
	offset := f.offset + f.from + done
	if f.protocol == staged {
		offset = f.offset + x.slot(k, x.t.Rank()%x.blocks)
	}
	return chunk{member, offset, f.to + done, min(x.chunkSize(), f.bytes-done)}
}
