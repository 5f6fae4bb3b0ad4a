package main

import (
	"errors"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	vgdraw "gonum.org/v1/plot/vg/draw"
)

// comparison is what the chart needs of bench/compare's JSON.
type comparison struct {
	PEs, Cores, Hosts, Rounds int
	Rows                      []struct {
		Label, Section string
		Ours           ratio `json:"best_over_ours"`
		OursC          ratio `json:"best_over_ours_c"`
	}
}

type ratio struct{ Median, Least, Most float64 }

// headlines returns the like-for-like rows and the whole programs, last first, as the Y axis counts.
func (c comparison) headlines() (names []string, all bars) {
	for _, row := range slices.Backward(c.Rows) {
		switch {
		case row.Section == "like-for-like" && row.Ours.Least > 0:
			names, all = append(names, row.Label), append(all, row.Ours)
		case row.Section == "whole programs" && row.OursC.Least > 0:
			names, all = append(names, row.Label+" (C program)"), append(all, row.OursC)
		}
	}
	return names, all
}

func speedups(c comparison) (chart, error) {
	names, all := c.headlines()
	if names == nil {
		return chart{}, errors.New("no like-for-like row has rounds of both goshmem and a C implementation: run bench/compare -json again")
	}
	p := newPlot(fmt.Sprintf("goshmem against the best C implementation of each row\n%d PEs on %d cores", c.PEs, c.Cores))
	if c.Hosts > 1 {
		p.Title.Text += fmt.Sprintf(" of %d hosts", c.Hosts)
	}
	p.Title.Text += fmt.Sprintf(": the median and range of %d rounds, with losses in red", c.Rounds)
	p.X.Label.Text = "times as fast"
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, powers(2, 1, "")
	grid := newGrid()
	grid.Horizontal.Color = nil
	p.Add(grid, all)
	p.NominalY(names...)
	return chart{p, plot.NewLegend(), 1.3*vg.Inch + vg.Length(len(names))*0.22*vg.Inch}, nil
}

// bars plots each ratio as a bar from 1, so that a loss points left, with its range as whiskers.
type bars []ratio

func (b bars) DataRange() (left, right, bottom, top float64) {
	left, right = 0.5, 2
	for _, r := range b {
		left, right = min(left, r.Least/1.1), max(right, r.Most)
	}
	return left, right * math.Pow(right/left, 0.08), -0.7, float64(len(b)) - 0.3 // with room for the figures
}

func (b bars) Plot(c vgdraw.Canvas, p *plot.Plot) {
	const thickness, serif = 11, 3
	x, y := p.Transforms(&c)
	thin, figures := plotter.DefaultLineStyle, p.X.Tick.Label
	figures.XAlign, figures.YAlign = vgdraw.XLeft, vgdraw.YCenter
	for i, r := range b {
		level, bar := y(float64(i)), vgdraw.LineStyle{Width: thickness, Color: color.RGBA{0x6b, 0xae, 0xd6, 0xff}}
		figures.Color = color.Black
		if r.Median < 1 {
			bar.Color, figures.Color = color.RGBA{0xef, 0x3b, 0x2c, 0xff}, color.RGBA{0xcb, 0x18, 0x1d, 0xff}
		}
		c.StrokeLine2(bar, x(1), level, x(r.Median), level)
		c.StrokeLine2(thin, x(r.Least), level, x(r.Most), level)
		for _, end := range []float64{r.Least, r.Most} {
			c.StrokeLine2(thin, x(end), level-serif, x(end), level+serif)
		}
		decimals := 2
		if r.Median >= 10 {
			decimals = 1
		}
		c.FillText(figures, vg.Point{X: x(max(r.Most, 1)) + 4, Y: level + 1}, strconv.FormatFloat(r.Median, 'f', decimals, 64))
	}
	c.StrokeLine2(thin, x(1), c.Min.Y, x(1), c.Max.Y)
}
