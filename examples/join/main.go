// Join writes the sorted inner join of two CSV files, on a column that both name. An empty key matches none.
package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"flag"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/pario"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var key, comma = flag.String("on", "id", "the `column` to join on"), flag.String("comma", ",", "the inputs' `separator`")

func main() {
	pes := flag.Int("n", 4, "number of PEs")
	if flag.Parse(); flag.NArg() != 3 || len(*comma) != 1 {
		log.New(log.Writer(), "", 0).Fatal("usage: join [-n PEs] [-on column] [-comma separator] LEFT.csv RIGHT.csv OUT.csv")
	}
	pgas.Main(func(pe *pgas.PE) error { return run(pe.World(), flag.Arg(0), flag.Arg(1), flag.Arg(2)) }, pgas.PEs(*pes))
}

// read returns the names of a file's other columns, and their values for the keys that the caller owns.
func read(world *pgas.Team, name string) (header []string, rows map[string][][]string, err error) {
	lines, err := pario.OpenLines(world, name, pario.Quoted())
	if err != nil {
		return nil, nil, err
	}
	var text io.Reader = lines
	if world.Rank() == 0 { // it has any byte-order mark
		text = transform.NewReader(lines, unicode.BOMOverride(transform.Nop))
	}
	records := csv.NewReader(text)
	records.Comma, records.FieldsPerRecord = rune((*comma)[0]), -1
	all, err := records.ReadAll()
	if err := collective.FirstError(world, cmp.Or(err, lines.Close())); err != nil {
		return nil, nil, fmt.Errorf("%s, read with -comma %q, and with lines counted on each PE: %w", name, *comma, err)
	} else if collective.ExScanValue(world, collective.Sum, len(all)) == 0 && len(all) > 0 { // blank lines may fill the first runs
		header, all = all[0], all[1:]
	}
	header = slices.Concat(collective.CollectValue(world, header)...)
	column := slices.IndexFunc(header, func(h string) bool { return strings.EqualFold(strings.TrimSpace(h), *key) })
	if column < 0 {
		return nil, nil, fmt.Errorf("%s: no column %q in %.60q: the first line must name the columns, with %q (-comma) between", name, *key, header, *comma)
	}
	byKey := dist.NewMap[string](world, func(a, b [][]string) [][]string { return append(a, b...) })
	for _, row := range all {
		if len(row) == len(header) && strings.TrimSpace(row[column]) != "" {
			byKey.Put(strings.TrimSpace(row[column]), [][]string{slices.Concat(row[:column], row[column+1:])})
		} else if len(row) != len(header) && strings.TrimSpace(strings.Join(row, "")) != "" {
			err = cmp.Or(err, fmt.Errorf("%s: the row %.60q has %d fields, and the header %d", name, row, len(row), len(header)))
		}
	}
	dist.Drain(world)
	return slices.Delete(header, column, column+1), byKey.Local(), collective.FirstError(world, err)
}

func run(world *pgas.Team, leftName, rightName, outName string) error {
	leftHeader, left, leftErr := read(world, leftName)
	rightHeader, right, rightErr := read(world, rightName)
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return err
	}
	var joined [][]string
	for id, rows := range left { // both maps give a key the same owner
		for _, l := range rows {
			for _, r := range right[id] {
				joined = append(joined, slices.Concat([]string{id}, l, r))
			}
		}
	}
	sorted := dist.SortFunc(world, joined, slices.Compare)
	ends := slices.Concat(collective.CollectValue(world, slices.Concat(sorted[:min(len(sorted), 1)], sorted[max(len(sorted)-1, 0):]))...)
	lost := collective.ReduceValue(world, collective.Sum, len(joined)-len(sorted))
	if lost != 0 || !slices.IsSortedFunc(sorted, slices.Compare) || !slices.IsSortedFunc(ends, slices.Compare) {
		return fmt.Errorf("the sorted rows are out of order, or %d were lost", lost)
	}
	out, err := pario.Replace[byte](world, outName)
	if err != nil {
		return err
	}
	if world.Rank() == 0 {
		sorted = slices.Insert(sorted, 0, slices.Concat([]string{*key}, leftHeader, rightHeader))
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(sorted) // a Buffer cannot fail
	_, err = out.Ordered().Write(text.Bytes())
	return cmp.Or(err, out.Commit())
}
