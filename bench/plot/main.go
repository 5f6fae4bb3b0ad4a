// Plot draws the JSON of bench and bench/compare as SVG files. It is a module of
// its own, so that the library's users never download gonum/plot.
//
//	go run -C bench/plot . -compare compare.json -size size.json -pes pes.json -out DIR
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"image/color"
	"log"
	"os"
	"path/filepath"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	vgdraw "gonum.org/v1/plot/vg/draw"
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
	legend plot.Legend // stands to the right, where it covers no line
	height vg.Length
}

// save leaves a margin, which gonum's Save does not.
func (c chart) save(file string) error {
	const margin = 8
	canvas, err := vgdraw.NewFormattedCanvas(8*vg.Inch, c.height, strings.TrimPrefix(filepath.Ext(file), "."))
	if err != nil {
		return err
	}
	whole := vgdraw.New(canvas)
	whole.SetColor(color.White)
	whole.Fill(whole.Path())
	inner := vgdraw.Crop(whole, margin, -margin, margin, -margin)
	legendWidth := c.legend.Rectangle(inner).Size().X * 1.2 // a viewer may substitute a wider font
	c.Draw(vgdraw.Crop(inner, 0, -legendWidth-margin, 0, 0))
	c.legend.Draw(vgdraw.Crop(inner, inner.Size().X-legendWidth, 0, 0, 0))
	var drawn bytes.Buffer
	if _, err := canvas.WriteTo(&drawn); err != nil {
		return err
	}
	return os.WriteFile(file, drawn.Bytes(), 0o666)
}

func newPlot(title string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.Padding = title, 8
	p.X.Label.Padding, p.Y.Label.Padding = 6, 6
	p.X.Label.TextStyle.Font.Size, p.Y.Label.TextStyle.Font.Size = 10, 10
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
	return c.save(to)
}
