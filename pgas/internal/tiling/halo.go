package tiling

import (
	"iter"
	"slices"
)

// Link is what a PE exchanges with one neighbour, which on a periodic axis may be itself.
// All that goes one way is packed into one message, which has its own place in the
// receiver's inbox. If A has a link to B, then B has one to A, even if a message is empty.
type Link struct {
	PE             int
	Pack           []Plane // from the tile to the message
	Offset, Length int     // of that message in the neighbour's inbox
	Unpack         []Plane // from the PE's own inbox to its halo
}

// InboxSize returns how many cells can hold all the messages to any one PE.
func (t *Tiling) InboxSize() int {
	largest := t.Tile(0)
	return Cells(largest.Extent) - Cells(largest.Count)
}

// Links returns a PE's links.
func (t *Tiling) Links(pe int) (links []Link) {
	own, received := t.Tile(pe), 0
	for other := range t.near(own) {
		l := Link{PE: other.PE}
		for b := range t.message(own, other) {
			l.Pack = slices.AppendSeq(l.Pack, planes(b.count, b.packedAt(l.Length), window(b.src, own.Strides)))
			l.Length += Cells(b.count)
		}
		for b := range t.message(other, own) {
			l.Unpack = slices.AppendSeq(l.Unpack, planes(b.count, window(b.dst, own.Strides), b.packedAt(received)))
			received += Cells(b.count)
		}
		if l.Pack != nil {
			l.Offset = t.offset(own, other)
		}
		if l.Pack != nil || l.Unpack != nil {
			links = append(links, l)
		}
	}
	return links
}

// offset returns where a message lies in its receiver's inbox: after those of lower ranks.
func (t *Tiling) offset(from, to Tile) (cells int) {
	for other := range t.near(to) {
		if other.PE == from.PE {
			break
		}
		for b := range t.message(other, to) {
			cells += Cells(b.count)
		}
	}
	return cells
}

// near yields every tile that may send to the given one, or receive from it.
func (t *Tiling) near(tile Tile) iter.Seq[Tile] {
	parts := make([][]int, len(t.Axes))
	for d, a := range t.Axes {
		for i := range a.Tiles {
			if a.overlap(i, tile.parts[d], t.Halo) != nil || a.overlap(tile.parts[d], i, t.Halo) != nil {
				parts[d] = append(parts[d], i)
			}
		}
	}
	return t.tiles(parts)
}

// message yields the boxes of one tile that lie in the halo of another.
func (t *Tiling) message(from, to Tile) iter.Seq[box] {
	return func(yield func(box) bool) {
		runs := make([][]run, len(t.Axes))
		for d, a := range t.Axes {
			runs[d] = a.overlap(from.parts[d], to.parts[d], t.Halo)
		}
		for sides := range product(runs) {
			b := boxOf(sides)
			isTileItself := from.PE == to.PE && slices.Equal(b.dst, b.src)
			if !isTileItself && !yield(b) {
				return
			}
		}
	}
}

// overlap returns where the cells of one part appear in another part and its halo. A halo
// that is wider than a periodic axis goes round it, and holds the same cells several times.
func (a Axis) overlap(from, to, halo int) (runs []run) {
	start, count := a.Span(from)
	if count == 0 {
		return nil
	}
	low, length := a.Span(to)
	low, length = low-halo, length+2*halo
	turns := 0
	if a.Periodic {
		turns = halo/a.Cells + 1
	}
	for turn := -turns; turn <= turns; turn++ {
		image := start + turn*a.Cells
		if first, end := max(image, low), min(image+count, low+length); first < end {
			runs = append(runs, run{dst: first - low, src: first - image + halo, count: end - first})
		}
	}
	return runs
}
