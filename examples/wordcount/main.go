// Wordcount prints a text's most frequent words. Each PE reads its own lines, and a map adds up the counts.
package main

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/pario"
)

func main() {
	pes, top := flag.Int("n", 4, "number of PEs"), flag.Int("top", 10, "number of words to print")
	if flag.Parse(); flag.NArg() != 1 || *top < 0 {
		log.New(os.Stderr, "", 0).Fatal("usage: wordcount [-n PEs] [-top words] FILE")
	}
	pgas.Main(func(pe *pgas.PE) error { return run(pe.World(), os.Stdout, flag.Arg(0), *top) }, pgas.PEs(*pes))
}

type tally struct {
	word  string
	count int
}

func run(world *pgas.Team, out io.Writer, name string, top int) error {
	lines, err := pario.OpenLines(world, name)
	if err != nil {
		return err
	}
	counts, text, read := dist.NewMap[string](world, func(a, b int) int { return a + b }), bufio.NewScanner(lines), 0
	for text.Buffer(make([]byte, 64<<10), 1<<40); text.Scan(); {
		for word := range strings.FieldsSeq(strings.TrimPrefix(text.Text(), "\ufeff")) { // a byte-order mark
			counts.Put(word, 1)
			read++
		}
	}
	distinct, own, counted := counts.Len(), []tally{}, 0 // Len waits for every Put
	for word, count := range counts.Local() {
		own, counted = append(own, tally{word, count}), counted+count
	}
	read, counted = collective.ReduceValue(world, collective.Sum, read), collective.ReduceValue(world, collective.Sum, counted)
	own = dist.SortFunc(world, own, func(a, b tally) int { return cmp.Or(b.count-a.count, cmp.Compare(a.word, b.word)) })
	first := slices.Concat(collective.CollectValue(world, own[:min(top, len(own))])...)
	if err := collective.FirstError(world, cmp.Or(text.Err(), lines.Close())); err != nil || world.Rank() != 0 {
		return err
	} else if counted != read {
		return fmt.Errorf("%d words were read, but %d counted", read, counted)
	}
	report := fmt.Appendf(nil, "%d words, %d distinct\n", counted, distinct)
	for _, t := range first[:min(top, len(first))] {
		report = fmt.Appendf(report, "%d %s\n", t.count, t.word)
	}
	_, err = out.Write(report)
	return err
}
