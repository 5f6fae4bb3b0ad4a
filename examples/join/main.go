// Join joins two CSV files on a column that both name in their first line, and writes
// the sorted result. As in SQL's inner join, a row with an empty key matches none.
package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"slices"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/pario"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func main() {
	pes, key := flag.Int("n", 4, "number of PEs"), flag.String("on", "id", "the `column` to join on")
	if flag.Parse(); flag.NArg() != 3 {
		log.New(log.Writer(), "", 0).Fatal("usage: join [-n PEs] [-on column] LEFT.csv RIGHT.csv OUT.csv")
	}
	pgas.Main(func(pe *pgas.PE) error { return run(pe.World(), *key, flag.Arg(0), flag.Arg(1), flag.Arg(2)) }, pgas.PEs(*pes))
}

// read returns the names of a file's other columns, and their values for the keys that the caller owns.
func read(world *pgas.Team, key, name string) (header []string, rows map[string][][]string, err error) {
	lines, err := pario.OpenLines(world, name, pario.Quoted())
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = lines.Close() }() // only read
	records := csv.NewReader(lines)
	if world.Rank() == 0 { // it has the header, and any byte-order mark
		records = csv.NewReader(transform.NewReader(lines, unicode.BOMOverride(transform.Nop)))
		header, _ = records.Read() // without one, the column is not found
	}
	header = collective.BroadcastValue(world, header, 0)
	column := slices.Index(header, key)
	if column < 0 {
		return nil, nil, fmt.Errorf("%s: no column %q in %.60q: the first line must name the columns, with commas between", name, key, header)
	}
	byKey := dist.NewMap[string](world, func(a, b [][]string) [][]string { return append(a, b...) })
	records.FieldsPerRecord = len(header)
	row, err := records.Read()
	for ; err == nil; row, err = records.Read() {
		if id := row[column]; id != "" {
			byKey.Put(id, [][]string{slices.Delete(row, column, column+1)})
		}
	}
	if parse, ok := errors.AsType[*csv.ParseError](err); ok { // its line number counts from the start of the run
		err = fmt.Errorf("%s: %w in the row %.60q, under a header of %d", name, parse.Err, row, len(header))
	} else if errors.Is(err, io.EOF) {
		err = nil
	}
	dist.Drain(world)
	return slices.Delete(header, column, column+1), byKey.Local(), collective.FirstError(world, err)
}

func run(world *pgas.Team, key, leftName, rightName, outName string) error {
	leftHeader, left, leftErr := read(world, key, leftName)
	rightHeader, right, rightErr := read(world, key, rightName)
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
		return errors.New("the result is not one row for each matching pair, in order")
	}

	out, err := pario.Replace[byte](world, outName)
	if err != nil {
		return err
	}
	if world.Rank() == 0 {
		sorted = slices.Insert(sorted, 0, slices.Concat([]string{key}, leftHeader, rightHeader))
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(sorted) // a Buffer cannot fail
	_, err = out.Ordered().Write(text.Bytes())
	return errors.Join(err, out.Commit())
}
