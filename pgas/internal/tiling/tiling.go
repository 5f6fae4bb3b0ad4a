// Package tiling is the geometry of a dist.Grid: which PE has which cells, and what
// each must send for the others' halos. It does not communicate.
package tiling

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
)

// MaxDims is the most dimensions that a grid may have. It is NumPy's limit too.
const MaxDims = 64

// maxBytes bounds a grid with its halo, leaving room for sums of a few such sizes.
const maxBytes = math.MaxInt / 8

// Options holds what the options of a grid have set.
type Options struct {
	Halo     int
	Periodic []int // dimensions
	Tiles    []int // or nil, to choose
	// Failed, if set, is told why the grid cannot be made, in place of a panic or the end
	// of the job. It is for a shape that comes from a file, which is input and not misuse.
	Failed func(error)
}

// Tiling cuts each axis into nearly equal parts. PEs take the tiles in row-major order.
type Tiling struct {
	Axes []Axis
	Halo int
}

// Axis is one dimension of a tiling.
type Axis struct {
	Cells, Tiles int
	Periodic     bool
}

// New checks a shape and options, and returns their tiling for cells of so many bytes.
func New(shape []int, o Options, pes, cellSize int) (*Tiling, error) {
	if len(shape) < 1 || len(shape) > MaxDims {
		return nil, fmt.Errorf("a grid has from 1 to %d dimensions, not %d", MaxDims, len(shape))
	}
	room := maxBytes / max(cellSize, 1)
	for _, n := range shape {
		if n < 0 {
			return nil, fmt.Errorf("shape %v has a negative length", shape)
		}
		if n > room || o.Halo > (room-n)/2 || room == 0 {
			return nil, fmt.Errorf("shape %v with a halo of %d is larger than any memory", shape, o.Halo)
		}
		room /= max(n+2*o.Halo, 1)
	}
	tiles := o.Tiles
	if tiles == nil {
		tiles = leastSurface(shape, pes)
	} else if err := checkTiles(tiles, shape, pes); err != nil {
		return nil, fmt.Errorf("option Tiles%v: %w", tiles, err)
	}
	t := &Tiling{Halo: o.Halo}
	for d, n := range shape {
		t.Axes = append(t.Axes, Axis{Cells: n, Tiles: tiles[d]})
	}
	for _, d := range o.Periodic {
		if d < 0 || d >= len(shape) {
			return nil, fmt.Errorf("option Periodic(%d): shape %v has dimensions 0 to %d", d, shape, len(shape)-1)
		}
		t.Axes[d].Periodic = true
	}
	return t, nil
}

func checkTiles(tiles, shape []int, pes int) error {
	if len(tiles) != len(shape) {
		return fmt.Errorf("want a count for each dimension of shape %v", shape)
	}
	if slices.Min(tiles) < 1 {
		return errors.New("each count must be at least 1")
	}
	product := 1
	for _, count := range tiles {
		product = min(product*min(count, pes+1), pes+1)
	}
	if product != pes {
		return fmt.Errorf("the counts must multiply to the number of PEs, which is %d", pes)
	}
	return nil
}

// leastSurface factors pes into a count for each dimension. It takes the fewest empty
// tiles, then the least area of cuts, then the most cuts across the first dimensions,
// whose faces are contiguous. There are too many factorings to try, so it finds the best
// for each divisor of pes over the last dimension, the last two, and so on.
func leastSurface(shape []int, pes int) []int {
	type choice struct {
		tiles  []int
		filled int
		area   float64
	}
	cells := 1
	for _, n := range shape {
		cells *= max(n, 1)
	}
	var divisors []int
	for n := pes; n > 0; n-- {
		if pes%n == 0 {
			divisors = append(divisors, n)
		}
	}
	best := map[int]choice{1: {filled: 1}}
	for _, n := range slices.Backward(shape) {
		n = max(n, 1)
		wider := map[int]choice{}
		for _, total := range divisors {
			for _, count := range divisors {
				rest, ok := best[total/count]
				if !ok || total%count != 0 {
					continue
				}
				// The outer conversion forbids a fused multiply-add, so all processors choose alike.
				c := choice{filled: rest.filled * min(count, n), area: rest.area + float64(float64(count-1)*float64(cells/n))}
				if old := wider[total]; c.filled > old.filled || c.filled == old.filled && c.area < old.area {
					c.tiles = append([]int{count}, rest.tiles...)
					wider[total] = c
				}
			}
		}
		best = wider
	}
	return best[pes].tiles
}

// Span returns the cells of part i. The first parts are the longer, so empty ones come last.
func (a Axis) Span(i int) (start, count int) {
	count, longer := a.Cells/a.Tiles, a.Cells%a.Tiles
	start = i*count + min(i, longer)
	if i < longer {
		count++
	}
	return start, count
}

// Part returns the part that holds a cell.
func (a Axis) Part(cell int) int {
	count, longer := a.Cells/a.Tiles, a.Cells%a.Tiles
	if cell < longer*(count+1) {
		return cell / (count + 1)
	}
	return (cell - longer) / count
}

// Shape returns the cells along each axis.
func (t *Tiling) Shape() []int {
	shape := make([]int, len(t.Axes))
	for d, a := range t.Axes {
		shape[d] = a.Cells
	}
	return shape
}

// String gives all that PEs must agree on.
func (t *Tiling) String() string {
	var tiles, periodic []int
	for d, a := range t.Axes {
		tiles = append(tiles, a.Tiles)
		if a.Periodic {
			periodic = append(periodic, d)
		}
	}
	return fmt.Sprintf("shape %v, halo %d, periodic %v, tiles %v", t.Shape(), t.Halo, periodic, tiles)
}

// Tile is one PE's cells, and how they lie in its memory.
type Tile struct {
	PE           int
	Start, Count []int
	Extent       []int // Count, and the halo on both sides
	Strides      []int
	parts        []int // its place along each axis
}

// Tile returns a PE's tile. PE 0 has the largest.
func (t *Tiling) Tile(pe int) Tile {
	dims := len(t.Axes)
	tile := Tile{PE: pe, Start: make([]int, dims), Count: make([]int, dims), Extent: make([]int, dims), parts: make([]int, dims)}
	for d, a := range slices.Backward(t.Axes) {
		tile.parts[d], pe = pe%a.Tiles, pe/a.Tiles
		tile.Start[d], tile.Count[d] = a.Span(tile.parts[d])
		tile.Extent[d] = tile.Count[d] + 2*t.Halo
	}
	tile.Strides = Strides(tile.Extent)
	return tile
}

// tiles yields, in rank order, the tiles whose part along each axis d is one of parts[d].
func (t *Tiling) tiles(parts [][]int) iter.Seq[Tile] {
	return func(yield func(Tile) bool) {
		for place := range product(parts) {
			pe := 0
			for d, a := range t.Axes {
				pe = pe*a.Tiles + place[d]
			}
			if !yield(t.Tile(pe)) {
				return
			}
		}
	}
}

// Locate returns the PE that owns a cell, and the cell's index in that PE's memory.
func (t *Tiling) Locate(at []int) (pe, index int) {
	for d, a := range t.Axes {
		part := a.Part(at[d])
		start, count := a.Span(part)
		pe, index = pe*a.Tiles+part, index*(count+2*t.Halo)+at[d]-start+t.Halo
	}
	return pe, index
}

// Split yields the copies that fill a row-major buffer with a box, and the PE that each is from.
func (t *Tiling) Split(start, count []int) iter.Seq2[int, Plane] {
	return func(yield func(int, Plane) bool) {
		if Cells(count) == 0 {
			return
		}
		parts := make([][]int, len(t.Axes))
		for d, a := range t.Axes {
			for i, last := a.Part(start[d]), a.Part(start[d]+count[d]-1); i <= last; i++ {
				parts[d] = append(parts[d], i)
			}
		}
		strides, sides := Strides(count), make([]run, len(t.Axes))
		for tile := range t.tiles(parts) {
			for d := range sides {
				from, to := max(start[d], tile.Start[d]), min(start[d]+count[d], tile.Start[d]+tile.Count[d])
				sides[d] = run{dst: from - start[d], src: from - tile.Start[d] + t.Halo, count: to - from}
			}
			b := boxOf(sides)
			for plane := range planes(b.count, window(b.dst, strides), window(b.src, tile.Strides)) {
				if !yield(tile.PE, plane) {
					return
				}
			}
		}
	}
}
