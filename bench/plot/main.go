// Plot draws the JSON of bench and bench/compare as SVG files. It is a module of
// its own, so that the library's users never download gonum/plot.
//
//	go run -C bench/plot . -compare compare.json -size size.json -pes pes.json -out DIR
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"image/color"
	"log"
	"os"
	"path/filepath"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

func main() {
	compare := flag.String("compare", "", "`file` from bench/compare -json")
	size := flag.String("size", "", "`file` from bench -sweep size -format json")
	pes := flag.String("pes", "", "`file` from bench -sweep pes -format json")
	out := flag.String("out", ".", "the `directory` to draw into")
	format := flag.String("format", "svg", "the files' format: svg, png or pdf")
	flag.Parse()
	log.SetFlags(0)
	if *compare+*size+*pes == "" {
		log.Fatal("plot: give at least one of -compare, -size and -pes")
	}
	if err := drawAll(*out, "."+*format, *compare, *size, *pes); err != nil {
		log.Fatal("plot: ", err)
	}
}

func drawAll(out, extension, compare, size, pes string) error {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	plotter.DefaultFont = plot.DefaultFont
	return errors.Join(
		draw(compare, filepath.Join(out, "speedup"+extension), speedups),
		draw(size, filepath.Join(out, "latency"+extension), latency.chart),
		draw(size, filepath.Join(out, "bandwidth"+extension), bandwidth.chart),
		draw(size, filepath.Join(out, "collectives"+extension), collectives.chart),
		draw(pes, filepath.Join(out, "scaling"+extension), scaling.chart),
	)
}

type chart struct {
	*plot.Plot
	height vg.Length
}

func newPlot(title string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.Padding = title, 8
	p.X.Label.Padding, p.Y.Label.Padding = 6, 6
	p.X.Label.TextStyle.Font.Size, p.Y.Label.TextStyle.Font.Size, p.Legend.TextStyle.Font.Size = 10, 10, 10
	return p
}

func newGrid() *plotter.Grid {
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{0xd8}, color.Gray{0xd8}
	return grid
}

func draw[T any](from, to string, build func(T) (chart, error)) error {
	if from == "" {
		return nil
	}
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	var data T
	if err := json.Unmarshal(text, &data); err != nil {
		return fmt.Errorf("%s is not the JSON that this option takes: %w", from, err)
	}
	c, err := build(data)
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	return c.Save(8*vg.Inch, c.height, to)
}
