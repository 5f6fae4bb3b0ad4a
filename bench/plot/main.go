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
	flag.Parse()
	log.SetFlags(0)
	if *compare+*size+*pes == "" {
		log.Fatal("plot: give at least one of -compare, -size and -pes")
	}
	if err := drawAll(*out, *compare, *size, *pes); err != nil {
		log.Fatal("plot: ", err)
	}
}

func drawAll(out, compare, size, pes string) error {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	plotter.DefaultFont = plot.DefaultFont
	return errors.Join(
		draw(compare, filepath.Join(out, "speedup.svg"), 6.5, speedups),
		draw(size, filepath.Join(out, "latency.svg"), 4, latency.plot),
		draw(size, filepath.Join(out, "bandwidth.svg"), 4, bandwidth.plot),
		draw(size, filepath.Join(out, "collectives.svg"), 4, collectives.plot),
		draw(pes, filepath.Join(out, "scaling.svg"), 4, scaling.plot),
	)
}

func draw[T any](from, to string, inches vg.Length, chart func(T) (*plot.Plot, error)) error {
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
	p, err := chart(data)
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	return p.Save(8*vg.Inch, inches*vg.Inch, to)
}
