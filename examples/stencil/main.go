// Stencil lets heat diffuse over a square plate whose edges are held at zero, by
// Jacobi iteration. Each PE has one tile, and keeps in step with its neighbours
// alone: there is no barrier in a step.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

type config struct {
	size, steps int
	tolerance   float64
	picture     string
}

func main() {
	var c config
	pes := flag.Int("n", 4, "number of PEs")
	flag.IntVar(&c.size, "size", 512, "cells along each edge")
	flag.IntVar(&c.steps, "steps", 2000, "the most steps to take")
	flag.Float64Var(&c.tolerance, "tolerance", 1e-7, "stop when no cell changes more than this in a step")
	flag.StringVar(&c.picture, "png", "", "draw the final field in this `file`")
	flag.Parse()
	if c.size < 1 || c.size > 1<<24 || c.steps < 0 {
		log.SetFlags(0)
		log.Fatal("stencil: -size must be from 1 to 2^24, and -steps not negative")
	}
	pgas.Main(c.run, pgas.PEs(*pes))
}

func (c config) run(pe *pgas.PE) error {
	world := pe.World()
	t, err := newTile(pe, c.size)
	if err != nil {
		return err
	}
	for row, col := range t.cells {
		t.field(0).Local()[t.index(row, col)] = c.exact(t.top+row, t.left+col, 0)
	}

	const checkEvery = 100
	pe.Barrier()
	start, steps := time.Now(), 0
	for converged := false; steps < c.steps && !converged; {
		t.exchangeHalos(steps)
		t.relax(steps)
		steps++
		if steps%checkEvery == 0 {
			converged = collective.ReduceValue(world, collective.Max, t.largestChange()) <= c.tolerance
		}
	}
	elapsed := time.Since(start)

	worst := 0.0
	for row, col := range t.cells {
		worst = max(worst, math.Abs(t.field(steps).Local()[t.index(row, col)]-c.exact(t.top+row, t.left+col, steps)))
	}
	worst = collective.ReduceValue(world, collective.Max, worst)
	if !(worst < 1e-9) {
		return fmt.Errorf("the field is off by %g from the exact solution", worst)
	}
	if c.picture != "" {
		if err := draw(pe, t, steps, c.picture); err != nil {
			return err
		}
	}
	if pe.Rank() == 0 {
		fmt.Printf("%d steps on %d x %[2]d cells: %.0f million cell updates/s\nverified\n",
			steps, c.size, float64(steps)*float64(c.size*c.size)/1e6/elapsed.Seconds())
	}
	return nil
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
