// Package alloc hands out ranges of offsets: best fit, with coalescing.
//
// Its metadata is in private memory, where no stray put can reach it. Its answers
// depend only on which ranges are free, so PEs that make the same requests get
// the same offsets without communicating, in whatever order they freed.
package alloc

// Granule divides every block's offset and size. It is two cache lines, since
// processors fetch lines in pairs.
const Granule = 128

// Block is a range of offsets.
type Block struct{ Offset, Size int }

// End returns the offset just past the block.
func (b Block) End() int { return b.Offset + b.Size }

// Allocator tracks the free part of a range. It is not safe for concurrent use.
type Allocator struct {
	bySize         Tree[Block]
	byStart, byEnd map[int]Block
}

// New returns an allocator for the offsets from 0 to size, a multiple of Granule.
func New(size int) *Allocator {
	a := &Allocator{byStart: map[int]Block{}, byEnd: map[int]Block{}}
	a.add(Block{0, size})
	return a
}

// RoundUp returns the least multiple of align, a power of two, that is at least n.
func RoundUp(n, align int) int { return (n + align - 1) &^ (align - 1) }

// Alloc takes a block of at least size bytes at a multiple of align, a power of two.
func (a *Allocator) Alloc(size, align int) (Block, bool) {
	size, align = RoundUp(max(size, 1), Granule), max(align, Granule)
	hole, ok := a.find(size, align)
	if !ok {
		return Block{}, false
	}
	block := Block{RoundUp(hole.Offset, align), size}
	a.remove(hole)
	a.add(Block{hole.Offset, block.Offset - hole.Offset})
	a.add(Block{block.End(), hole.End() - block.End()})
	return block, true
}

func (a *Allocator) find(size, align int) (Block, bool) {
	fits := func(hole Block) bool { return RoundUp(hole.Offset, align)+size <= hole.End() }
	hole, ok := a.bySize.Ceiling(Key{size, 0})
	if !ok || fits(hole) {
		return hole, ok
	}
	if larger, ok := a.bySize.Ceiling(Key{size + align - Granule, 0}); ok {
		return larger, true
	}
	// Only when nearly full is it worth trying each hole that might fit.
	for ok && !fits(hole) {
		hole, ok = a.bySize.Ceiling(Key{hole.Size, hole.Offset + 1})
	}
	return hole, ok
}

// Free gives back a block from Alloc, and returns the hole that it is now part of.
func (a *Allocator) Free(block Block) (hole Block) {
	hole = block
	if before, ok := a.byEnd[block.Offset]; ok {
		a.remove(before)
		hole = Block{before.Offset, before.Size + hole.Size}
	}
	if after, ok := a.byStart[block.End()]; ok {
		a.remove(after)
		hole.Size += after.Size
	}
	a.add(hole)
	return hole
}

// Largest returns the size of the largest hole. It visits them all.
func (a *Allocator) Largest() (size int) {
	for _, hole := range a.byStart {
		size = max(size, hole.Size)
	}
	return size
}

func (a *Allocator) add(hole Block) {
	if hole.Size > 0 {
		a.bySize.Insert(Key{hole.Size, hole.Offset}, hole)
		a.byStart[hole.Offset], a.byEnd[hole.End()] = hole, hole
	}
}

func (a *Allocator) remove(hole Block) {
	a.bySize.Delete(Key{hole.Size, hole.Offset})
	delete(a.byStart, hole.Offset)
	delete(a.byEnd, hole.End())
}
