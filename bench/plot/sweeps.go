package main

import (
	"fmt"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
)

type result struct {
	Name       string
	PEs, Bytes float64
	Median     float64 `json:"median_ns"`
}

// sweep is a chart with a line for each of some workloads, on logarithmic axes.
type sweep struct {
	title, x, y string
	workloads   []string
	point       func(result) plotter.XY
	xStep       float64 // the ratio between labels
}

func timeBySize(r result) plotter.XY { return plotter.XY{X: r.Bytes, Y: r.Median} }

var (
	latency = sweep{
		"Latency by size", "bytes", "ns",
		[]string{"put_latency", "get_latency", "signal_latency", "message_latency"}, timeBySize, 8,
	}
	bandwidth = sweep{
		"Bandwidth by size", "bytes", "GB/s", []string{"put_latency", "put_rate", "get_rate", "signal_rate", "message_rate"},
		func(r result) plotter.XY { return plotter.XY{X: r.Bytes, Y: r.Bytes / r.Median} }, 8,
	}
	collectives = sweep{
		"Collectives by size", "bytes from each PE", "ns",
		[]string{"broadcast", "reduce", "scan", "collect", "alltoall"}, timeBySize, 8,
	}
	scaling = sweep{
		"Synchronisation by job size", "PEs", "ns", []string{"barrier_central", "barrier_dissemination", "reduce", "lock"},
		func(r result) plotter.XY { return plotter.XY{X: r.PEs, Y: r.Median} }, 2,
	}
)

func (s sweep) plot(results []result) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = s.title, s.x, s.y
	p.X.Scale, p.Y.Scale = plot.LogScale{}, plot.LogScale{}
	p.X.Tick.Marker, p.Y.Tick.Marker = powers(s.xStep, 1024, "Ki", "Mi", "Gi"), powers(10, 1000, "k", "M", "G")
	p.Legend.Top, p.Legend.Left, p.Legend.Padding = true, true, 3
	p.Add(plotter.NewGrid())
	lines := 0
	for _, name := range s.workloads {
		var points plotter.XYs
		for _, r := range results {
			if r.Name == name {
				points = append(points, s.point(r))
			}
		}
		if len(points) < 2 {
			continue
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return nil, err
		}
		line.Color, dots.Color, dots.Shape = plotutil.DarkColors[lines], plotutil.DarkColors[lines], plotutil.Shape(lines)
		p.Add(line, dots)
		p.Legend.Add(name, line, dots)
		lines++
	}
	if lines == 0 {
		return nil, fmt.Errorf("no sweep of any of %v", s.workloads)
	}
	p.Y.Max *= 3 // room for the legend
	return p, nil
}

// powers labels each power of step, with a suffix for each factor of unit.
func powers(step, unit float64, suffixes ...string) plot.Ticker {
	return plot.TickerFunc(func(least, most float64) (ticks []plot.Tick) {
		for exponent := math.Floor(math.Log(least) / math.Log(step)); math.Pow(step, exponent) <= most; exponent++ {
			value := math.Pow(step, exponent)
			short, suffix := value, ""
			for i := 0; short >= unit && i < len(suffixes); i++ {
				short, suffix = short/unit, suffixes[i]
			}
			ticks = append(ticks, plot.Tick{Value: value, Label: fmt.Sprintf("%.4g%s", short, suffix)})
		}
		return ticks
	})
}
