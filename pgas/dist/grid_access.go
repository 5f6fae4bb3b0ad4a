package dist

import (
	"fmt"
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/internal/tiling"
)

// At returns a handle on the cell at a global position, in its owner's tile, for Put,
// Get and every atomic.
func (g *Grid[T]) At(at ...int) pgas.Var[T] {
	inside := len(at) == len(g.tiling.Axes)
	for d := 0; inside && d < len(at); d++ {
		inside = uint(at[d]) < uint(g.tiling.Axes[d].Cells)
	}
	if !inside {
		panic(fmt.Sprintf("dist: At%v: not a position in a grid of shape %v", slices.Clone(at), g.Shape()))
	}
	pe, index := g.tiling.Locate(at)
	return g.memory.On(pe).At(index)
}

// Get fills dst, in row-major order, with the box of count[d] cells from start[d] on in
// each dimension d. It reads from the cells' owners, and never from a halo. The length of
// dst must be the number of cells. It may be a part of [Grid.Local].
func (g *Grid[T]) Get(dst []T, start, count []int) {
	g.checkBox("Get", len(dst), start, count)
	if mem.Overlap(dst, g.Local()) { // or else a row could overwrite one that is yet to be read
		cells := make([]T, len(dst))
		g.get(cells, start, count)
		copy(dst, cells)
		return
	}
	g.get(dst, start, count)
}

func (g *Grid[T]) get(dst []T, start, count []int) {
	pending := false
	for pe, p := range g.tiling.Split(start, count) {
		src := g.memory.On(pe).Slice(p.Src, g.memory.Len())
		if _, onNode := src.Direct(); onNode {
			src.GetStrided(dst[p.Dst:], pgas.Stride{Dst: p.DstStride, Src: p.SrcStride, Block: p.Width, Count: p.Rows})
			continue
		}
		for row := range p.Rows { // without blocking, so that all the round trips overlap
			src.Slice(row*p.SrcStride, src.Len()).GetNBI(dst[p.Dst+row*p.DstStride:][:p.Width])
		}
		pending = true
	}
	if pending {
		g.pe.Quiet()
	}
}

// Put writes src to a box, as [Grid.Get] reads one. Halos get the new values at the first
// exchange after the put is complete, so call Barrier between the two.
func (g *Grid[T]) Put(src []T, start, count []int) {
	g.checkBox("Put", len(src), start, count)
	if mem.Overlap(src, g.Local()) {
		src = slices.Clone(src)
	}
	for pe, p := range g.tiling.Split(start, count) { // the planes are those of a Get, so their ends are swapped
		dst := g.memory.On(pe).Slice(p.Src, g.memory.Len())
		dst.PutStrided(src[p.Dst:], pgas.Stride{Dst: p.SrcStride, Src: p.DstStride, Block: p.Width, Count: p.Rows})
	}
}

func (g *Grid[T]) checkBox(call string, length int, start, count []int) {
	g.Local() // panics if g is freed, even for an empty box
	inside := len(start) == len(g.tiling.Axes) && len(count) == len(start)
	for d := 0; inside && d < len(start); d++ {
		inside = start[d] >= 0 && count[d] >= 0 && count[d] <= g.tiling.Axes[d].Cells-start[d]
	}
	if !inside {
		panic(fmt.Sprintf("dist: %s: start %v and count %v do not lie inside a grid of shape %v", call, start, count, g.Shape()))
	}
	if cells := tiling.Cells(count); length != cells {
		panic(fmt.Sprintf("dist: %s: the slice has %d elements, and a box of %v has %d", call, length, count, cells))
	}
}
