package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/npy"
	"github.com/goshmem/goshmem/pgas/pario"
)

func init() { suites["grids"] = grids }

// grids times dist.Grid against hand-written tiles, and package npy against pario on raw bytes.
func grids() []workload {
	return []workload{
		{name: "stencil", runs: 1000, setUp: stencilOnGrid, baseline: stencilByHand},
		{name: "npy_save", bytes: 256 * mib, runs: 1, setUp: saving(npyFile), baseline: saving(rawFile)},
		{name: "npy_load", bytes: 256 * mib, runs: 1, setUp: loading(npyFile), baseline: loading(rawFile)},
	}
}

// plateSize is that of examples/stencil.
const plateSize = 512

// plateHeat is the field after some steps: one sine wave, which a step only scales.
func plateHeat(row, col, steps int) float64 {
	const h = math.Pi / (plateSize + 1)
	return math.Pow(math.Cos(h), float64(steps)) * math.Sin(h*float64(row+1)) * math.Sin(h*float64(col+1))
}

// plateLoop times step. cell finds one of the caller's cells, in the field that a step reads.
func plateLoop(start, count []int, cell func(step, row, col int) *float64, step func(step int)) loop {
	steps := 0
	each := func(visit func(row, col int)) {
		for i := range count[0] * count[1] {
			visit(start[0]+i/count[1], start[1]+i%count[1])
		}
	}
	each(func(row, col int) { *cell(0, row, col) = plateHeat(row, col, 0) })
	return loop{
		run: func(runs int) {
			for range runs {
				step(steps)
				steps++
			}
		},
		check: func() error {
			worst := 0.0
			each(func(row, col int) { worst = max(worst, math.Abs(*cell(steps, row, col)-plateHeat(row, col, steps))) })
			return expect("whether the field is right", true, worst < 1e-9)
		},
	}
}

func stencilByHand(f *fixture) loop {
	t, err := newTile(f.PE, plateSize)
	if err != nil {
		f.Abort(err)
	}
	f.cleanups = append(f.cleanups, t.free)
	cell := func(step, row, col int) *float64 { return &t.field(step).Local()[t.index(row-t.top, col-t.left)] }
	return plateLoop([]int{t.top, t.left}, []int{t.height, t.width}, cell, func(step int) {
		t.exchangeHalos(step)
		t.relax(step)
	})
}

func stencilOnGrid(f *fixture) loop {
	var fields [2]*dist.Grid[float64]
	for i := range fields {
		fields[i] = dist.NewGrid[float64](f.PE, []int{plateSize, plateSize}, dist.Halo(1))
		f.cleanups = append(f.cleanups, fields[i].Free)
	}
	start, count := fields[0].Tile()
	cell := func(step, row, col int) *float64 { return &fields[step%2].Local()[fields[step%2].Index(row, col)] }
	return plateLoop(start, count, cell, func(step int) {
		fields[step%2].Exchange()
		relaxGrid(fields[(step+1)%2], fields[step%2])
	})
}

// relaxGrid is the relax of examples/stencil.
func relaxGrid(next, old *dist.Grid[float64]) {
	start, count := old.Tile()
	from, to, first, down := old.Local(), next.Local(), old.Index(start...), old.Stride(0)
	for row := range count[0] {
		relaxRow(to, from, first+row*down, count[1], down)
	}
}

// relaxRow serves both stencils, so that where the linker puts the loop favours neither.
//
//go:noinline
func relaxRow(to, from []float64, at, width, down int) {
	out := to[at:][:width]
	above, below := from[at-down:][:len(out)], from[at+down:][:len(out)]
	left, right := from[at-1:][:len(out)], from[at+1:][:len(out)]
	for col := range out {
		out[col] = (above[col] + below[col] + left[col] + right[col]) / 4
	}
}

// gridFormat is a way to keep a grid in a file. Both ways replace the file atomically, and
// load into new symmetric memory.
type gridFormat struct {
	suffix string
	save   func(f *fixture, name string, g *dist.Grid[float64]) error
	load   func(f *fixture, name string, g *dist.Grid[float64]) (cells []float64, free func(), err error)
}

var npyFile = gridFormat{
	suffix: ".npy",
	save:   func(_ *fixture, name string, g *dist.Grid[float64]) error { return npy.Save(name, g) },
	load: func(f *fixture, name string, _ *dist.Grid[float64]) ([]float64, func(), error) {
		loaded, err := npy.Load[float64](f.PE, name)
		if err != nil {
			return nil, nil, err
		}
		return loaded.Local(), loaded.Free, nil
	},
}

// rawFile holds each PE's cells in one piece.
var rawFile = gridFormat{
	suffix: ".raw",
	save: func(f *fixture, name string, g *dist.Grid[float64]) error {
		file, err := pario.Replace[float64](f.world, name)
		if err != nil {
			return err
		}
		_, err = file.Ordered().Write(g.Local())
		return cmp.Or(err, file.Commit())
	},
	load: func(f *fixture, name string, g *dist.Grid[float64]) ([]float64, func(), error) {
		file, err := pario.Open[float64](f.world, name)
		if err != nil {
			return nil, nil, err
		}
		loaded := pgas.Make[float64](f.PE, collective.ReduceValue(f.world, collective.Max, len(g.Local())))
		cells := loaded.Local()[:len(g.Local())]
		_, err = file.Ordered().Read(cells)
		return cells, func() { pgas.Free(f.PE, loaded) }, cmp.Or(err, file.Close())
	},
}

func saving(format gridFormat) func(*fixture) loop {
	return gridFileLoop(format, format.save)
}

func loading(format gridFormat) func(*fixture) loop {
	return gridFileLoop(format, func(f *fixture, name string, g *dist.Grid[float64]) error {
		_, free, err := format.load(f, name, g)
		if err == nil {
			free()
		}
		return err
	})
}

// gridFileLoop times an access to a saved grid, in a directory that all hosts must share.
func gridFileLoop(format gridFormat, access func(f *fixture, name string, g *dist.Grid[float64]) error) func(*fixture) loop {
	return func(f *fixture) loop {
		const columns = 4096
		rows := f.bytes / 8 / columns
		if f.quick {
			rows = 16
		}
		g := dist.NewGrid[float64](f.PE, []int{rows, columns})
		f.cleanups = append(f.cleanups, g.Free)
		fill(g.Local(), float64(f.me+1))
		name := filepath.Join(os.TempDir(), fmt.Sprint("goshmem-bench-", collective.BroadcastValue(f.world, os.Getpid(), 0), format.suffix))
		err := format.save(f, name, g)
		return loop{
			run: func(runs int) {
				for i := 0; i < runs && err == nil; i++ {
					err = access(f, name, g)
				}
			},
			check: func() error {
				cells, free, loadErr := format.load(f, name, g)
				if f.me == 0 {
					err = cmp.Or(err, os.Remove(name))
				}
				if loadErr != nil {
					return cmp.Or(err, loadErr)
				}
				defer free()
				return cmp.Or(err, expect("the file", float64(f.me+1), cells...))
			},
		}
	}
}
