package dist

import (
	"fmt"
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/internal/tiling"
)

// Grid is an array of any number of dimensions, cut into one tile for each PE. Round
// its tile a PE may keep a halo: copies of the nearby cells, which [Grid.Exchange] renews.
//
// At, Get and Put are one-sided, and follow the memory model of puts and gets. All methods
// but the exchanges are safe from any goroutine. A bad position panics before anything
// is written.
type Grid[T any] struct {
	gridPlacement
	pe     *pgas.PE
	tiling *tiling.Tiling
	tile   tiling.Tile   // the caller's
	memory pgas.Array[T] // room for the largest tile with its halo, and then the inboxes
	cells  pgas.Array[T] // the start of memory that the caller's tile and halo take
	halo   haloExchange[T]
}

type gridPlacement = tiling.Placement

// A GridOption configures [NewGrid].
type GridOption func(*tiling.Options)

// Halo gives each tile a border of width cells on every side, edges and corners
// included. The default is 0. It may be wider than the tiles.
func Halo(width int) GridOption {
	if width < 0 {
		panic(fmt.Sprintf("dist: Halo(%d): the width is negative", width))
	}
	return func(o *tiling.Options) { o.Halo = width }
}

// Periodic joins the two ends of some dimensions, counted from 0, so that the halo
// beyond one end copies the cells at the other. Beyond any other edge of the grid the
// halo is the caller's, for boundary values: it starts as zero, and no exchange writes it.
// With no arguments, Periodic joins none.
func Periodic(dims ...int) GridOption {
	dims = slices.Clone(dims)
	return func(o *tiling.Options) { o.Periodic = append(o.Periodic, dims...) }
}

// Tiles sets how many PEs lie along each dimension. The counts must multiply to the
// number of PEs. The default leaves the fewest tiles empty, and then gives them the least
// surface. It depends only on the shape, so grids of one shape have the same tiles.
func Tiles(counts ...int) GridOption {
	counts = append([]int{}, counts...)
	return func(o *tiling.Options) { o.Tiles = counts }
}

var newGridKind = team.NewKind("dist.NewGrid")

// NewGrid makes a grid of zero cells, with shape[d] of them along dimension d. It has from
// 1 to 64 dimensions. PEs take the tiles in row-major order. Along each dimension the tiles'
// lengths differ by at most 1, and may be 0. T must be free of pointers. NewGrid is a
// collective call on the world and a barrier, and fails as [pgas.Make] does.
func NewGrid[T any](pe *pgas.PE, shape []int, opts ...GridOption) *Grid[T] {
	const call = "dist: NewGrid"
	world := (*team.Team)(pe.World()).Check(call)
	var options tiling.Options
	for _, opt := range opts {
		opt(&options)
	}
	t, err := tiling.New(shape, options, pe.Size(), mem.Size[T]())
	if err != nil && options.Failed == nil {
		panic(fmt.Sprintf("%s: %v", call, err))
	}
	if err != nil {
		options.Failed(err)
		return nil
	}
	// Different grids can have tiles of the same size, which is all that Alloc compares.
	world.Begin(newGridKind, team.TypeOf[T](world, call), team.Args{A: int(team.MixText(0, t.String()))}, 0)
	world.Detail(t)
	world.Step()
	world.End()

	g := &Grid[T]{gridPlacement: tiling.Place(world, t), pe: pe, tiling: t, tile: t.Tile(pe.Rank())}
	err = g.allocate()
	if err != nil && options.Failed == nil {
		pe.Abort(fmt.Errorf("%s(%v): %w", call, t, err))
	}
	if err != nil {
		options.Failed(err)
		return nil
	}
	return g
}

func (g *Grid[T]) allocate() (err error) {
	largest, inbox := tiling.Cells(g.tiling.Tile(0).Extent), g.tiling.InboxSize()
	g.memory, err = pgas.Alloc[T](g.pe, largest+2*inbox)
	if err != nil {
		return err
	}
	g.cells = g.memory.Slice(0, tiling.Cells(g.tile.Extent))
	arrived, err := pgas.Alloc[uint64](g.pe, 2*g.pe.Size())
	if err != nil {
		pgas.Free(g.pe, g.memory)
		return err
	}
	g.halo = newHaloExchange(g.pe.Rank(), g.tiling, g.memory.Slice(largest, g.memory.Len()), arrived)
	return nil
}

// Shape returns the number of cells along each dimension, on all PEs together.
func (g *Grid[T]) Shape() []int { return g.tiling.Shape() }

// Tile returns the caller's cells: count[d] of them from start[d] on, in each dimension d.
func (g *Grid[T]) Tile() (start, count []int) {
	return slices.Clone(g.tile.Start), slices.Clone(g.tile.Count)
}

// Local returns the caller's cells and its halo, in row-major order: an array of
// count[d] + 2×width along each dimension d, even if the tile is empty.
func (g *Grid[T]) Local() []T { return slices.Clip(g.cells.Local()) }

// Index returns where a global position lies in [Grid.Local]. It must be in the caller's
// tile or halo. Positions in the halo go on past the edge of the grid, to -1 and below
// and to the length and above, in a periodic dimension too.
func (g *Grid[T]) Index(at ...int) (index int) {
	start, halo := g.tile.Start, g.tiling.Halo
	if len(at) != len(start) {
		panic(g.notLocal(at))
	}
	extent := g.tile.Extent[:len(at)]
	for d, position := range at {
		// A row of no cells has a start too, so that loops over rows need no special case.
		i := position - start[d] + halo
		if uint(i) >= uint(extent[d]) && i != 0 {
			panic(g.notLocal(at))
		}
		index = index*extent[d] + i
	}
	return index
}

// notLocal prints a copy of at, which would otherwise move to the Go heap in every call.
func (g *Grid[T]) notLocal(at []int) string {
	return fmt.Sprintf("dist: Index%v: not a position in the tile of PE %d, which has %v cells from %v on and a halo of %d; At and Get reach any cell",
		slices.Clone(at), g.tile.PE, g.tile.Count, g.tile.Start, g.tiling.Halo)
}

// Stride returns the distance in [Grid.Local] between neighbours along a dimension. For
// the last it is 1. The others may differ from PE to PE.
func (g *Grid[T]) Stride(dim int) int {
	if dim < 0 || dim >= len(g.tile.Strides) {
		panic(fmt.Sprintf("dist: Stride(%d): the grid has dimensions 0 to %d", dim, len(g.tile.Strides)-1))
	}
	return g.tile.Strides[dim]
}

// Free ends the caller's use of the grid, as [pgas.Free] does. It never blocks.
func (g *Grid[T]) Free() {
	pgas.Free(g.pe, g.memory)
	pgas.Free(g.pe, g.halo.arrived)
}
