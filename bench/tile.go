package main

import (
	"math"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/wait"
)

// The sides of a tile. Opposite sides differ in the lowest bit.
const (
	north = iota
	south
	west
	east
	sides
)

// tile is one PE's part of a plate, with a halo one cell wide for its neighbours' edges. It is
// what a program would write by hand in place of a dist.Grid, which is timed against it.
type tile struct {
	pe            *pgas.PE
	size          int // of the plate
	top, left     int
	height, width int
	full          struct{ height, width int } // of any tile but the last ones
	neighbours    [sides]int                  // PEs, or -1

	fields  [2]pgas.Array[float64] // steps read one and write the other
	arrived pgas.Array[uint64]     // for each side, how many halos have come
}

func newTile(pe *pgas.PE, size int) (*tile, error) {
	across := int(math.Sqrt(float64(pe.Size())))
	for pe.Size()%across != 0 {
		across--
	}
	row, column, err := pe.World().Split2D(across)
	if err != nil {
		return nil, err
	}
	defer row.Free()
	defer column.Free()

	t := &tile{pe: pe, size: size, neighbours: [sides]int{
		north: column.WorldRank(column.Rank() - 1), south: column.WorldRank(column.Rank() + 1),
		west: row.WorldRank(row.Rank() - 1), east: row.WorldRank(row.Rank() + 1),
	}}
	t.full.height, t.full.width = (size-1)/column.Size()+1, (size-1)/row.Size()+1
	t.top, t.left = min(column.Rank()*t.full.height, size), min(row.Rank()*t.full.width, size)
	t.height, t.width = min(t.full.height, size-t.top), min(t.full.width, size-t.left)

	// Tiles beyond the plate's edge are empty, and talk to nobody.
	if t.top+t.height == size {
		t.neighbours[south] = -1
	}
	if t.left+t.width == size {
		t.neighbours[east] = -1
	}
	if t.height == 0 || t.width == 0 {
		t.neighbours = [sides]int{-1, -1, -1, -1}
	}

	for i := range t.fields {
		t.fields[i] = pgas.Make[float64](pe, (t.full.height+2)*t.stride())
	}
	t.arrived = pgas.Make[uint64](pe, sides)
	return t, nil
}

func (t *tile) stride() int { return t.full.width + 2 }

// index finds a cell in any PE's field. Row and column -1 are halo.
func (t *tile) index(row, col int) int { return (row+1)*t.stride() + col + 1 }

func (t *tile) field(step int) pgas.Array[float64] { return t.fields[step%2] }

// exchangeHalos sends the tile's edges and waits for its neighbours'. They cannot
// overwrite a halo too soon: to come back to this field they need our next edges.
func (t *tile) exchangeHalos(step int) {
	field := t.field(step)
	t.pe.Fence() // or this step's signal could overtake the last step's edge, which would be read too soon
	for side, pe := range t.neighbours {
		if pe < 0 {
			continue
		}
		from := [sides]int{t.index(0, 0), t.index(t.height-1, 0), t.index(0, 0), t.index(0, t.width-1)}[side]
		to := [sides]int{t.index(t.full.height, 0), t.index(-1, 0), t.index(0, t.full.width), t.index(0, -1)}[side]
		edge, halo, signal := field.Local()[from:], field.On(pe).Slice(to, field.Len()), t.arrived.On(pe).At(side^1)
		if side == north || side == south {
			halo.PutSignalAdd(edge[:t.width], signal, 1)
		} else {
			halo.PutStrided(edge, pgas.Stride{Dst: t.stride(), Src: t.stride(), Count: t.height})
			t.pe.Fence()
			atomics.Add(signal, 1)
		}
	}
	for side, pe := range t.neighbours {
		if pe >= 0 {
			wait.Until(t.arrived.At(side), wait.GT, uint64(step))
		}
	}
}

// relax sets each cell of the next field to the mean of its four neighbours.
func (t *tile) relax(step int) {
	old, next := t.field(step).Local(), t.field(step+1).Local()
	for row := range t.height {
		relaxRow(next, old, t.index(row, 0), t.width, t.stride())
	}
}

func (t *tile) free() {
	pgas.Free(t.pe, t.fields[0])
	pgas.Free(t.pe, t.fields[1])
	pgas.Free(t.pe, t.arrived)
}
