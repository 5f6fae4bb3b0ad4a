package main

import (
	"errors"
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

type comparison struct {
	PEs, Cores int
	Rows       []struct {
		Workload string
		Speedup  float64
	}
}

// speedups draws a bar from 1 to each row's ratio, so that a loss points left.
func speedups(c comparison) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text = fmt.Sprintf("goshmem against the best C implementation of each row, %d PEs on %d cores", c.PEs, c.Cores)
	p.X.Label.Text = "times as fast"
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, powers(2, 1)
	grid := plotter.NewGrid()
	grid.Horizontal.Color = nil
	p.Add(grid)

	var names []string
	var values plotter.XYLabels
	for _, row := range slices.Backward(c.Rows) {
		if row.Speedup == 0 {
			continue
		}
		y := float64(len(names))
		bar, err := plotter.NewLine(plotter.XYs{{X: 1, Y: y}, {X: row.Speedup, Y: y}})
		if err != nil {
			return nil, err
		}
		bar.Width, bar.Color = 10, color.RGBA{0x1f, 0x77, 0xb4, 0xff}
		if row.Speedup < 1 {
			bar.Color = color.RGBA{0xd6, 0x27, 0x28, 0xff}
		}
		p.Add(bar)
		names = append(names, row.Workload)
		values.XYs, values.Labels = append(values.XYs, plotter.XY{X: max(row.Speedup, 1), Y: y}), append(values.Labels, fmt.Sprintf("%.2f", row.Speedup))
	}
	if names == nil {
		return nil, errors.New("no row has both our time and a C implementation's")
	}
	labels, err := plotter.NewLabels(values)
	if err != nil {
		return nil, err
	}
	labels.Offset = vg.Point{X: 4, Y: -3}
	p.Add(labels)
	p.NominalY(names...)
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = min(p.X.Min, 0.5), 2*p.X.Max, -0.6, float64(len(names))-0.4
	return p, nil
}
