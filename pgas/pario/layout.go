package pario

import (
	"fmt"
	"math"
	"math/bits"
	"sort"
)

// Layout picks elements out of a file or a buffer, in ascending order. The zero
// Layout picks all.
type Layout struct {
	start  int
	run    int         // the length of each piece
	dims   []dimension // how runs are arranged in a tile, innermost first
	extent int         // from one tile to the next; 0 if there are no gaps
}

type dimension struct{ count, stride int }

// Strided picks block elements from start on, and again every stride, without end.
func Strided(start, block, stride int) Layout {
	if start < 0 || block < 1 || stride < block {
		panic(fmt.Sprintf("pario: Strided(%d, %d, %d): want start >= 0 and 1 <= block <= stride", start, block, stride))
	}
	if block == stride {
		return Layout{start: start}
	}
	return Layout{start: start, run: block, extent: stride}
}

// Block picks a block out of an array of the given shape that is stored in row
// order: count[d] indices from start[d] on, in each dimension d. A count may be 0.
// Past the array's end, it picks the same block of the next such array.
func Block(shape, start, count []int) Layout {
	valid := len(shape) > 0 && len(start) == len(shape) && len(count) == len(shape)
	for d := 0; valid && d < len(shape); d++ {
		valid = start[d] >= 0 && count[d] >= 0 && shape[d] >= 0 && count[d] <= shape[d]-start[d]
	}
	if !valid {
		panic(fmt.Sprintf("pario: Block: start %v and count %v do not lie inside shape %v", start, count, shape))
	}
	l := Layout{run: 1, extent: 1}
	for d := len(shape) - 1; d >= 0; d-- {
		switch {
		case l.run == l.extent || count[d] == 0: // whole rows make one run
			l.run *= count[d]
		case count[d] > 1:
			l.dims = append(l.dims, dimension{count[d], l.extent})
		}
		l.start += start[d] * l.extent
		l.extent = checkedMul(l.extent, max(shape[d], 1))
	}
	if l.run == l.extent {
		return Layout{}
	}
	return l
}

// maxOffset bounds every offset, with room to add two without overflow.
const maxOffset = math.MaxInt / 4

// checkedMul multiplies non-negative offsets, and panics beyond maxOffset.
func checkedMul(a, b int) int {
	if high, low := bits.Mul64(uint64(a), uint64(b)); high != 0 || low > maxOffset {
		panic(fmt.Sprintf("pario: an offset of %d × %d is beyond any file", a, b))
	}
	return a * b
}

// pattern is a Layout in bytes. An index counts the bytes that it picks, and an
// offset all bytes.
type pattern Layout

func (l Layout) inBytes(size, displacement int) pattern {
	p := pattern{start: checkedMul(displacement, 1) + checkedMul(l.start, size), run: l.run * size, extent: checkedMul(l.extent, size)}
	for _, d := range l.dims {
		p.dims = append(p.dims, dimension{d.count, d.stride * size})
	}
	return p
}

func (p *pattern) isEmpty() bool { return p.extent > 0 && p.run == 0 }

// tileSize returns how many bytes the pattern picks in each extent.
func (p *pattern) tileSize() int {
	tile := p.run
	for _, d := range p.dims {
		tile *= d.count
	}
	return tile
}

// capacity returns how many bytes the pattern can pick without passing maxOffset.
func (p *pattern) capacity() int {
	room := max(maxOffset-p.start, 0)
	if p.extent == 0 {
		return room
	}
	return room / p.extent * p.tileSize()
}

// cursor is a position in a pattern.
type cursor struct {
	*pattern
	index, offset int
	left          int // bytes to the end of the run
	more, gap     int // runs that follow at even distances, and the bytes between them
}

func (p *pattern) at(index int) cursor {
	c := cursor{pattern: p, index: index}
	if p.extent == 0 {
		c.offset, c.left = p.start+index, math.MaxInt
		return c
	}
	runs := index / p.run
	c.offset, c.left = p.start+index%p.run, p.run-index%p.run
	c.more, c.gap = math.MaxInt, p.extent-p.run
	for i, d := range p.dims {
		if i == 0 {
			c.more, c.gap = d.count-1-runs%d.count, d.stride-p.run
		}
		c.offset += runs % d.count * d.stride
		runs /= d.count
	}
	c.offset += checkedMul(runs, p.extent)
	return c
}

// advance moves on by at most c.left bytes.
func (c *cursor) advance(n int) {
	c.index, c.offset, c.left = c.index+n, c.offset+n, c.left-n
	switch {
	case c.left > 0:
	case c.more > 0:
		c.more, c.offset, c.left = c.more-1, c.offset+c.gap, c.run
	default:
		*c = c.at(c.index)
	}
}

// before returns how many picked bytes lie before an offset.
func (p *pattern) before(offset int) int {
	if offset <= p.start || p.isEmpty() {
		return 0
	}
	if p.extent == 0 {
		return offset - p.start
	}
	tile := p.tileSize()
	whole := (offset - p.start) / p.extent * tile
	return whole + sort.Search(tile, func(i int) bool { return p.at(whole+i).offset >= offset })
}
