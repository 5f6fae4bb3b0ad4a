package heap

import (
	"slices"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/shm"
)

// A page goes back to the system with the last object on it, except for a few
// spares. Without those, a loop that makes and frees a small object would punch a
// hole and take a page fault each time, at ten times the cost.

// MaxSpare is how many bytes of free pages a PE may keep.
const MaxSpare = 256 << 10

// zero clears a freed block, which is now part of hole.
func (h *Heap) zero(block, hole alloc.Block) {
	page := shm.PageSize
	from := max(block.Offset&^(page-1), alloc.RoundUp(hole.Offset, page))
	to := min(alloc.RoundUp(block.End(), page), hole.End()&^(page-1))
	emptied := max(to-from, 0) // bytes in the pages that no other object is on

	switch {
	case block.Size >= shm.ReleaseFrom:
	case len(h.spares)*page+emptied <= MaxSpare:
		h.job.Segments.Zero(h.global(block.Offset, block.End()))
		for ; from < to; from += page {
			h.spares = append(h.spares, from)
		}
		return
	default: // evict one, so that unused spares give way in time
		h.job.Segments.Release(h.global(h.spares[0], h.spares[0]+page))
		h.spares = slices.Delete(h.spares, 0, 1)
	}
	h.job.Segments.Release(h.global(min(from, block.Offset), max(to, block.End())))
}

// takeSpares forgets the spare pages that a new block is on.
func (h *Heap) takeSpares(block alloc.Block) {
	h.spares = slices.DeleteFunc(h.spares, func(page int) bool {
		return page < block.End() && block.Offset < page+shm.PageSize
	})
}

// startCollapser has a large object moved to huge pages as it fills.
func (h *Heap) startCollapser(o *handle.Object) {
	if !h.maintains(o) {
		return
	}
	if c := h.job.Segments.StartCollapser(h.global(o.Block.Offset, o.Block.End()), o.PerNode); c != nil {
		h.collapsers[o] = c
	}
}

func (h *Heap) stopCollapser(o *handle.Object) {
	if c := h.collapsers[o]; c != nil {
		c.Stop()
		delete(h.collapsers, o)
	}
}

// global returns the part of the segments that lies between two offsets of this heap.
func (h *Heap) global(from, to int) alloc.Block {
	return alloc.Block{Offset: h.globalOffset(from), Size: to - from}
}
