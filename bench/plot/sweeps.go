package main

import (
	"fmt"
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	vgdraw "gonum.org/v1/plot/vg/draw"
)

type result struct {
	Name       string
	PEs, Bytes float64
	Median     float64 `json:"median_ns"`
}

// sweep is a chart with a line for each of some workloads, on logarithmic axes.
type sweep struct {
	title     string
	x, y      axis
	workloads []string
}

type axis struct {
	label string
	value func(result) float64
	ticks plot.Ticker
}

func sizeAxis(label string) axis {
	return axis{label, func(r result) float64 { return r.Bytes }, powers(8, 1024, " B", " KiB", " MiB", " GiB")}
}

var timeAxis = axis{"time", func(r result) float64 { return r.Median }, powers(10, 1000, " ns", " µs", " ms", " s")}

var (
	latency = sweep{
		"Latency by size", sizeAxis("size"), timeAxis,
		[]string{"put_latency", "get_latency", "signal_latency", "message_latency"},
	}
	bandwidth = sweep{
		"Bandwidth by size", sizeAxis("size"), axis{"GB/s", func(r result) float64 { return r.Bytes / r.Median }, powers(10, 1, "")},
		[]string{"put_latency", "put_rate", "get_rate", "signal_rate", "message_rate"},
	}
	collectives = sweep{
		"Collectives by size", sizeAxis("size from each PE"), timeAxis,
		[]string{"broadcast", "reduce", "scan", "collect", "alltoall"},
	}
	scaling = sweep{
		"Synchronisation by job size", axis{"PEs", func(r result) float64 { return r.PEs }, powers(2, 1, "")}, timeAxis,
		[]string{"barrier_central", "barrier_dissemination", "reduce", "lock"},
	}
)

// marks tell the lines apart, also without colour.
var marks = []vgdraw.GlyphStyle{
	{Color: color.RGBA{0x00, 0x72, 0xb2, 0xff}, Radius: 2.5, Shape: vgdraw.CircleGlyph{}},
	{Color: color.RGBA{0xd5, 0x5e, 0x00, 0xff}, Radius: 3, Shape: vgdraw.SquareGlyph{}},
	{Color: color.RGBA{0x00, 0x9e, 0x73, 0xff}, Radius: 3, Shape: vgdraw.PyramidGlyph{}},
	{Color: color.RGBA{0xcc, 0x79, 0xa7, 0xff}, Radius: 2.5, Shape: vgdraw.BoxGlyph{}},
	{Color: color.Black, Radius: 3, Shape: vgdraw.CrossGlyph{}},
}

func (s sweep) chart(results []result) (chart, error) {
	p := newPlot(s.title)
	p.X.Label.Text, p.X.Tick.Marker, p.X.Scale = s.x.label, s.x.ticks, plot.LogScale{}
	p.Y.Label.Text, p.Y.Tick.Marker, p.Y.Scale = s.y.label, s.y.ticks, plot.LogScale{}
	legend := plot.NewLegend()
	legend.Top, legend.Left, legend.YOffs, legend.Padding, legend.TextStyle.Font.Size = true, true, -24, 4, 10
	p.Add(newGrid())
	lines := 0
	for i, name := range s.workloads {
		var points plotter.XYs
		for _, r := range results {
			if r.Name == name {
				points = append(points, plotter.XY{X: s.x.value(r), Y: s.y.value(r)})
			}
		}
		if len(points) < 2 {
			continue
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return chart{}, err
		}
		line.Color, dots.GlyphStyle = marks[i].Color, marks[i]
		p.Add(line, dots)
		legend.Add(name, line, dots)
		lines++
	}
	if lines == 0 {
		return chart{}, fmt.Errorf("no sweep of any of %v", s.workloads)
	}
	p.X.Max *= 1.1 // so that the last label is whole
	p.Y.Min, p.Y.Max = math.Pow(10, math.Floor(math.Log10(p.Y.Min))), 1.5*p.Y.Max
	return chart{p, legend, 4 * vg.Inch}, nil
}

// powers labels each power of step. Each of the units is factor times the one before.
func powers(step, factor float64, units ...string) plot.Ticker {
	return plot.TickerFunc(func(least, most float64) (ticks []plot.Tick) {
		for exponent := math.Floor(math.Log(least) / math.Log(step)); math.Pow(step, exponent) <= most; exponent++ {
			value := math.Pow(step, exponent)
			short, unit := value, 0
			for short >= factor && unit+1 < len(units) {
				short, unit = short/factor, unit+1
			}
			if value >= least {
				ticks = append(ticks, plot.Tick{Value: value, Label: fmt.Sprintf("%.4g%s", short, units[unit])})
			}
		}
		return ticks
	})
}
