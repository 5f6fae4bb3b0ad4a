package dist_test

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/pgastest"
	"github.com/goshmem/goshmem/wait"
)

// gridModel is a grid beside a plain array of all its cells, which every PE keeps alike.
type gridModel struct {
	*dist.Grid[int]
	shape, periodic, tiles []int
	halo                   int
	plain                  []int
}

func (m *gridModel) String() string {
	return fmt.Sprintf("shape %v, halo %d, periodic %v, tiles %v", m.shape, m.halo, m.periodic, m.tiles)
}

func randomGrid(pe *pgas.PE, random *rand.Rand) *gridModel {
	m := &gridModel{shape: make([]int, 1+random.IntN(4))}
	m.halo = random.IntN(6 - len(m.shape))
	for d := range m.shape {
		m.shape[d] = []int{0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 7, 9}[random.IntN(12)]
		if random.IntN(2) == 0 {
			m.periodic = append(m.periodic, d)
		}
	}
	opts := []dist.GridOption{dist.Halo(m.halo), dist.Periodic(m.periodic...)}
	if random.IntN(2) == 0 {
		m.tiles = slices.Repeat([]int{1}, len(m.shape))
		for left, factor := pe.Size(), 2; left > 1; factor++ {
			for ; left%factor == 0; left /= factor {
				m.tiles[random.IntN(len(m.tiles))] *= factor
			}
		}
		opts = append(opts, dist.Tiles(m.tiles...))
	}
	m.Grid, m.plain = dist.NewGrid[int](pe, m.shape, opts...), make([]int, boxSize(m.shape))
	return m
}

func boxSize(count []int) int {
	cells := 1
	for _, n := range count {
		cells *= n
	}
	return cells
}

// boxPositions yields the positions of a box and a margin round it, numbered in row-major order.
func boxPositions(start, count []int, margin int) iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		extent, at := slices.Clone(count), make([]int, len(count))
		for d := range extent {
			extent[d] += 2 * margin
		}
		for i := range boxSize(extent) {
			for d, rest := len(at)-1, i; d >= 0; d-- {
				at[d], rest = start[d]-margin+rest%extent[d], rest/extent[d]
			}
			if !yield(i, at) {
				return
			}
		}
	}
}

// cell returns the index in plain of what a position shows, or -1 beyond an edge.
func (m *gridModel) cell(at []int) (index int) {
	for d, n := range m.shape {
		i := at[d]
		if n > 0 && slices.Contains(m.periodic, d) {
			i = (i%n + n) % n
		}
		if i < 0 || i >= n {
			return -1
		}
		index = index*n + i
	}
	return index
}

// set gives every cell a value that tells it, and the round, from all others.
func (m *gridModel) set(round int) {
	for i := range m.plain {
		m.plain[i] = round<<32 + i
	}
	start, count := m.Tile()
	for _, at := range boxPositions(start, count, 0) {
		m.Local()[m.Index(at...)] = m.plain[m.cell(at)]
	}
}

// withHalo returns what Local should hold after an exchange.
func (m *gridModel) withHalo(boundary int) []int {
	start, count := m.Tile()
	want := []int{}
	for _, at := range boxPositions(start, count, m.halo) {
		want = append(want, boundary)
		if i := m.cell(at); i >= 0 {
			want[len(want)-1] = m.plain[i]
		}
	}
	return want
}

func (m *gridModel) local() []int { return append([]int{}, m.Local()...) }

func (m *gridModel) randomBox(random *rand.Rand) (start, count []int) {
	for _, n := range m.shape {
		from, to := random.IntN(n/2+1), n-random.IntN(n/2+1)
		start, count = append(start, from), append(count, to-from)
	}
	return start, count
}

// onRandomGrids runs check on seeded grids, on one node and on several.
func onRandomGrids(t *testing.T, check func(*testing.T, *pgas.PE, *gridModel, *rand.Rand)) {
	body := func(t *testing.T, pe *pgas.PE) {
		for seed := range testkit.Rounds(200) {
			random := rand.New(rand.NewPCG(uint64(seed), uint64(pe.Size())))
			m := randomGrid(pe, random)
			check(t, pe, m, random)
			m.Free()
		}
	}
	testkit.Sizes(t, body, 1, 2, 4, 7, 12)
	t.Run("3nodes", func(t *testing.T) { testkit.OnNodes(t, 6, 3, body) })
}

func TestGridHalosMatchAPlainArray(t *testing.T) {
	onRandomGrids(t, func(t *testing.T, pe *pgas.PE, m *gridModel, random *rand.Rand) {
		start, count := m.Tile()
		for i, at := range boxPositions(start, count, m.halo) {
			byStrides := 0
			for d := range at {
				byStrides += (at[d] - start[d] + m.halo) * m.Stride(d)
			}
			if m.Index(at...) != i || byStrides != i || m.Local()[i] != 0 {
				t.Fatalf("%v: %v is at %d, or by strides %d, and holds %d; want %d and zero", m, at, m.Index(at...), byStrides, m.Local()[i], i)
			}
			m.Local()[i] = -1 - pe.Rank()
		}
		for round := 1; round <= 5; round++ { // with no barrier, so PEs drift apart
			m.set(round)
			if random.IntN(2) == 0 {
				m.Exchange()
			} else {
				before := m.local()
				wait := m.StartExchange()
				testkit.Equal(t, fmt.Sprint(m, ": before wait"), m.local(), before)
				m.set(-round) // too late to be sent
				wait()
				wait()
				m.set(round)
			}
			testkit.Equal(t, fmt.Sprint(m, ": round ", round), m.local(), m.withHalo(-1-pe.Rank()))
		}
	})
}

func TestGridAccessMatchesAPlainArray(t *testing.T) {
	onRandomGrids(t, func(t *testing.T, pe *pgas.PE, m *gridModel, random *rand.Rand) {
		_, count := m.Tile()
		testkit.Equal(t, "shape", m.Shape(), m.shape)
		for d, n := range count {
			if m.tiles != nil && (n < m.shape[d]/m.tiles[d] || n > (m.shape[d]+m.tiles[d]-1)/m.tiles[d]) {
				t.Fatalf("%v: a tile of %v is out of balance", m, count)
			}
		}
		testkit.Equal(t, "cells in all tiles", collective.ReduceValue(pe.World(), collective.Sum, boxSize(count)), len(m.plain))
		m.set(1)
		pe.Barrier()
		for range 3 {
			start, count := m.randomBox(random)
			src, writer := make([]int, boxSize(count)), random.IntN(pe.Size())
			for i, at := range boxPositions(start, count, 0) {
				src[i] = random.IntN(1000)
				m.plain[m.cell(at)] = src[i]
			}
			if pe.Rank() == writer {
				m.Put(src, start, count)
			}
			pe.Barrier()
			start, count = m.randomBox(random)
			got, want := make([]int, boxSize(count)), make([]int, boxSize(count))
			m.Get(got, start, count)
			for i, at := range boxPositions(start, count, 0) {
				want[i] = m.plain[m.cell(at)]
			}
			testkit.Equal(t, fmt.Sprint(m, ": the box of ", count, " at ", start), got, want)
			pe.Barrier()
		}
		for i, at := range boxPositions(make([]int, len(m.shape)), m.shape, 0) {
			atomics.Add(m.At(at...), i)
			m.plain[i] += i * pe.Size()
		}
		pe.Barrier()
		m.Exchange()
		testkit.Equal(t, fmt.Sprint(m, ": after puts and atomics"), m.local(), m.withHalo(0))
	})
}

func TestGridAccessTakesItsOwnCellsAsABuffer(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		g, cells := dist.NewGrid[int](pe, []int{2, 4}, dist.Tiles(1, 2)), make([]int, 8)
		if pe.Rank() != 0 {
			return
		}
		g.Put([]int{1, 2, 3, 4, 5, 6, 7, 8}, []int{0, 0}, g.Shape())
		pe.Quiet()
		g.Put(g.Local(), []int{0, 1}, []int{2, 2})
		pe.Quiet()
		g.Get(cells, []int{0, 0}, g.Shape())
		testkit.Equal(t, "after Put", cells, []int{1, 1, 2, 4, 5, 5, 6, 8})

		copy(g.Local(), []int{1, 2, 5, 6})
		g.Get(g.Local()[1:], []int{1, 0}, []int{1, 3})
		testkit.Equal(t, "after Get of a row", g.Local(), []int{1, 5, 6, 6})
		g.Get(g.Local()[2:], []int{0, 0}, []int{2, 1})
		testkit.Equal(t, "after Get of a column", g.Local(), []int{1, 5, 1, 6})
	}, 2)
}

// PE 0 stays in round 1 until every other PE has gone as far as it can: PE r to round r+1.
// That they can shows that an exchange waits only for neighbours.
func TestGridHaloIsSafeFromPEsThatAreAhead(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		m := &gridModel{shape: []int{2 * pe.Size()}, halo: 1, plain: make([]int, 2*pe.Size())}
		m.Grid = dist.NewGrid[int](pe, m.shape, dist.Halo(1))
		ahead := pgas.New[int](pe)
		for round := 1; round <= pe.Size()+2; round++ {
			m.set(round)
			finish := m.StartExchange()
			if pe.Rank() > 0 && round == pe.Rank()+1 {
				pe.Quiet()
				atomics.Add(ahead.On(0), 1)
			}
			if pe.Rank() == 0 && round == 1 { // first with the inbox unread, and PE 1's next message beside it
				wait.Until(ahead, wait.EQ, pe.Size()-1)
			}
			finish()
			testkit.Equal(t, fmt.Sprint("round ", round), m.local(), m.withHalo(0))
		}
	}, 2, 4)
}

// An empty tile has nothing to send, yet its neighbour must not lap it.
func TestGridOwnerWaitsForAnEmptyTile(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		m := &gridModel{shape: []int{1}, halo: 1, plain: make([]int, 1)}
		m.Grid = dist.NewGrid[int](pe, m.shape, dist.Halo(1))
		for round := range testkit.Rounds(2000) {
			m.set(round)
			m.Exchange()
			testkit.Equal(t, fmt.Sprint("round ", round), m.local(), m.withHalo(0))
		}
	}, 3)
}

func TestGridCarriesLongFaces(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		m := &gridModel{shape: []int{150, 4, 140}, halo: 1, periodic: []int{1}, plain: make([]int, 150*4*140)}
		m.Grid = dist.NewGrid[int](pe, m.shape, dist.Halo(1), dist.Periodic(1), dist.Tiles(1, 2, 1))
		for round := range 3 {
			m.set(round)
			m.Exchange()
			testkit.Equal(t, "whether the halo is right", slices.Equal(m.Local(), m.withHalo(0)), true)
		}
	}, 2)
}

func TestGridStepsDoNotAllocate(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		g := dist.NewGrid[float64](pe, []int{8, 8}, dist.Halo(1), dist.Periodic(0, 1))
		start, _ := g.Tile()
		testkit.NoAllocs(t, "Index and At", func() { g.At(7, 7).Put(float64(g.Index(start[0], -1))) })
		pe.Barrier()
		testkit.NoAllocs(t, "Exchange", g.Exchange)
	})
}

func TestGridMisusePanics(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		for want, misuse := range map[string]func(){
			"not 0":                     func() { dist.NewGrid[int](pe, nil) },
			"not 65":                    func() { dist.NewGrid[int](pe, make([]int, 65)) },
			"negative length":           func() { dist.NewGrid[int](pe, []int{3, -1}) },
			"larger than any memory":    func() { dist.NewGrid[int](pe, []int{1 << 32, 1 << 32}) },
			"halo of 92233720368547758": func() { dist.NewGrid[int](pe, []int{1}, dist.Halo(math.MaxInt)) },
			"Halo(-1)":                  func() { dist.Halo(-1) },
			"Periodic(1)":               func() { dist.NewGrid[int](pe, []int{3}, dist.Periodic(1)) },
			"a count for each":          func() { dist.NewGrid[int](pe, []int{3}, dist.Tiles()) },
			"at least 1":                func() { dist.NewGrid[int](pe, []int{3, 3}, dist.Tiles(-1, -2)) },
			"PEs, which is 2":           func() { dist.NewGrid[int](pe, []int{3, 3}, dist.Tiles(2, 2)) },
			"string":                    func() { dist.NewGrid[string](pe, []int{3}) },
		} {
			testkit.Panics(t, misuse, want)
		}
		g := dist.NewGrid[int](pe, []int{4, 3}, dist.Halo(1), dist.Periodic(0))
		ones := slices.Repeat([]int{1}, 12)
		for want, misuse := range map[string]func(){
			"Index[0 4]":          func() { g.Index(0, 4) },
			"Index[-2 0]":         func() { g.Index(-2, 0) },
			"Index[1]":            func() { g.Index(1) },
			"Stride(2)":           func() { g.Stride(2) },
			"At[-1 0]":            func() { g.At(-1, 0) },
			"At[0 3]":             func() { g.At(0, 3) },
			"At[0]":               func() { g.At(0) },
			"start [1 0]":         func() { g.Put(ones, []int{1, 0}, []int{4, 3}) },
			"count [-4 -3]":       func() { g.Put(ones, []int{0, 0}, []int{-4, -3}) },
			"count [12]":          func() { g.Get(ones, []int{0, 0}, []int{12}) },
			"slice has 11":        func() { g.Put(ones[1:], []int{0, 0}, []int{4, 3}) },
			"box of [2 3] has 6":  func() { g.Get(ones, []int{0, 0}, []int{2, 3}) },
			"count [1 9223372036": func() { g.Get(ones, []int{0, 1}, []int{1, math.MaxInt}) },
		} {
			testkit.Panics(t, misuse, want)
		}
		pe.Barrier()
		finish := g.StartExchange()
		testkit.Panics(t, g.Exchange, "has not ended")
		finish()
		testkit.Equal(t, "the largest cell", slices.Max(g.Local()), 0)

		g.Free()
		for _, use := range []func(){g.Exchange, g.Free, func() { g.Local() }, func() { g.At(0, 0).Get() }, func() { g.Get(nil, []int{0, 0}, []int{0, 0}) }} {
			testkit.Panics(t, use, "free")
		}
	}, 2)
}

// A loop over a tile's rows must work even where they have no cells.
func TestGridIndexFindsAnEmptyRow(t *testing.T) {
	pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) {
		g, cells := dist.NewGrid[int](pe, []int{4, 2}, dist.Tiles(1, 3)), 0
		start, count := g.Tile()
		for row := range count[0] {
			cells += len(g.Local()[g.Index(start[0]+row, start[1]):][:count[1]])
		}
		testkit.Equal(t, "cells", cells, []int{4, 4, 0}[pe.Rank()])
	})
}
