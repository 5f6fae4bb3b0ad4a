package main

import (
	"errors"
	"flag"
	"maps"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/npy"
	"github.com/goshmem/goshmem/pgas/pario"
)

func init() { maps.Copy(fileJobs, gridJobs) }

var gridJobs = map[string]func(*pgas.PE) error{
	"grid": mixGrid,
	"grid-mismatch": func(pe *pgas.PE) error {
		dist.NewGrid[int](pe, [][]int{{6, 9}, {9, 6}}[pe.Rank()%2])
		return nil
	},
	"grid-saves-differ": func(pe *pgas.PE) error {
		grids := []*dist.Grid[int]{dist.NewGrid[int](pe, []int{6}), dist.NewGrid[int](pe, []int{9})}
		return npy.Save(flag.Arg(1)+"/out.npy", grids[pe.Rank()%2])
	},
	"grid-too-large": func(pe *pgas.PE) error {
		dist.NewGrid[int](pe, []int{1 << 24, 1 << 24})
		return nil
	},
	"grid-error-at-exchange": func(pe *pgas.PE) error {
		g, f := dist.NewGrid[int](pe, []int{9}, dist.Halo(1)), openFile(pe, pario.Replace, "draft")
		defer func() { _ = f.Close() }()
		if pe.Rank() == 1 {
			return errors.New("out of luck")
		}
		g.Exchange()
		return nil
	},
	"grid-exchange-skipped": func(pe *pgas.PE) error {
		g := dist.NewGrid[int](pe, []int{9}, dist.Halo(1))
		if pe.Rank() != 1 {
			g.Exchange()
		}
		return nil
	},
}

// mixGrid turns in.npy, of three dimensions, into out.npy, whose every cell depends on
// halos and on boxes that cross PEs. The result does not depend on their number.
func mixGrid(pe *pgas.PE) error {
	const halo = 2
	g, err := npy.Load[uint32](pe, flag.Arg(1)+"/in.npy", dist.Halo(halo), dist.Periodic(0, 2))
	if err != nil {
		return err
	}
	start, count := g.Tile()
	next := make([]uint32, count[0]*count[1]*count[2])
	for range 10 {
		g.Exchange()
		cells := g.Local()
		for n := range next {
			i, j, k := start[0]+n/count[2]/count[1], start[1]+n/count[2]%count[1], start[2]+n%count[2]
			next[n] = 1
			for _, di := range []int{-halo, 0, halo} {
				for _, dj := range []int{-halo, 1} {
					next[n] = 31*next[n] + cells[g.Index(i+di, j+dj, k-di)]
				}
			}
		}
		g.Put(next, start, count)
	}
	pe.Barrier()
	if pe.Rank() == pe.Size()-1 {
		shape := g.Shape()
		inner := []int{shape[0] - 1, shape[1] - 1, shape[2] - 1}
		box := make([]uint32, inner[0]*inner[1]*inner[2])
		g.Get(box, []int{0, 1, 0}, inner)
		g.Put(box, []int{1, 0, 1}, inner)
	}
	return npy.Save(flag.Arg(1)+"/out.npy", g)
}
