// Stencil lets heat diffuse over a square plate whose edges are held at zero, by
// Jacobi iteration. Each PE has one tile of a grid, and keeps in step with its
// neighbours alone: there is no barrier in a step.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/npy"
)

type config struct {
	size, steps int
	tolerance   float64
	png, npy    string
}

func main() {
	var c config
	pes := flag.Int("n", 4, "number of PEs")
	flag.IntVar(&c.size, "size", 512, "cells along each edge")
	flag.IntVar(&c.steps, "steps", 2000, "the most steps to take")
	flag.Float64Var(&c.tolerance, "tolerance", 1e-7, "stop when no cell changes more than this in a step")
	flag.StringVar(&c.png, "png", "", "draw the final field in this `file`")
	flag.StringVar(&c.npy, "npy", "", "save the final field in this `file`, for NumPy")
	flag.Parse()
	if c.size < 1 || c.size > 1<<24 || c.steps < 0 {
		log.SetFlags(0)
		log.Fatal("stencil: -size must be from 1 to 2^24, and -steps not negative")
	}
	pgas.Main(c.run, pgas.PEs(*pes))
}

func (c config) run(pe *pgas.PE) error {
	// Steps read one grid and write the other. Beyond the plate's edge, their halos stay zero.
	world, shape := pe.World(), []int{c.size, c.size}
	field := dist.NewGrid[float64](pe, shape, dist.Halo(1))
	other := dist.NewGrid[float64](pe, shape, dist.Halo(1))
	each(field, func(row, col int, heat *float64) { *heat = c.exact(row, col, 0) })

	const checkEvery = 100
	pe.Barrier()
	start, steps := time.Now(), 0
	for converged := false; steps < c.steps && !converged; {
		field.Exchange()
		relax(other, field)
		field, other = other, field
		steps++
		if steps%checkEvery == 0 {
			before, change := other.Local(), 0.0
			each(field, func(row, col int, heat *float64) { change = max(change, math.Abs(*heat-before[other.Index(row, col)])) })
			converged = collective.ReduceValue(world, collective.Max, change) <= c.tolerance
		}
	}
	elapsed := time.Since(start)

	worst := 0.0
	each(field, func(row, col int, heat *float64) { worst = max(worst, math.Abs(*heat-c.exact(row, col, steps))) })
	worst = collective.ReduceValue(world, collective.Max, worst)
	if !(worst < 1e-9) {
		return fmt.Errorf("the field is off by %g from the exact solution", worst)
	}
	if c.npy != "" {
		if err := npy.Save(c.npy, field); err != nil {
			return err
		}
	}
	pe.Barrier()
	if pe.Rank() != 0 {
		return nil
	}
	if c.png != "" {
		if err := draw(field, c.png); err != nil {
			return err
		}
	}
	fmt.Printf("%d steps on %d x %[2]d cells: %.0f million cell updates/s\nverified\n",
		steps, c.size, float64(steps)*float64(c.size*c.size)/1e6/elapsed.Seconds())
	return nil
}

// relax sets each of the caller's cells in next to the mean of its four neighbours in old.
func relax(next, old *dist.Grid[float64]) {
	start, count := old.Tile()
	from, to, first, down := old.Local(), next.Local(), old.Index(start...), old.Stride(0)
	for row := range count[0] {
		at := first + row*down
		out := to[at:][:count[1]]
		above, below := from[at-down:][:len(out)], from[at+down:][:len(out)]
		left, right := from[at-1:][:len(out)], from[at+1:][:len(out)]
		for col := range out {
			out[col] = (above[col] + below[col] + left[col] + right[col]) / 4
		}
	}
}

// each visits the caller's cells.
func each(g *dist.Grid[float64], visit func(row, col int, heat *float64)) {
	start, count := g.Tile()
	for row := start[0]; row < start[0]+count[0]; row++ {
		cells := g.Local()[g.Index(row, start[1]):][:count[1]]
		for i := range cells {
			visit(row, start[1]+i, &cells[i])
		}
	}
}

// exact is the field after some steps, in closed form. It starts as a sum of sine
// waves, and a step only scales each wave by a factor of its own.
func (c config) exact(row, col, steps int) (heat float64) {
	h := math.Pi / float64(c.size+1)
	for _, wave := range []struct{ down, across, height float64 }{{1, 1, 1}, {2, 3, 0.5}, {7, 4, 0.4}} {
		factor := (math.Cos(wave.down*h) + math.Cos(wave.across*h)) / 2
		heat += wave.height * math.Pow(factor, float64(steps)) * math.Sin(wave.down*h*float64(row+1)) * math.Sin(wave.across*h*float64(col+1))
	}
	return heat
}
