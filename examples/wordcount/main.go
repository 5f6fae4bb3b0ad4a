// Wordcount prints the most frequent words of a text file. Each PE reads its own
// range of the file, and a distributed map adds up the counts. Words are split at
// Unicode white space, as by strings.Fields, and keep their case and punctuation.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
)

func main() {
	pes := flag.Int("n", 4, "number of PEs")
	top := flag.Int("top", 10, "number of words to print")
	flag.Parse()
	if flag.NArg() != 1 || *top < 0 {
		log.SetFlags(0)
		log.Fatal("usage: wordcount [-n PEs] [-top words] FILE")
	}
	pgas.Main(func(pe *pgas.PE) error { return run(pe, os.Stdout, flag.Arg(0), *top) }, pgas.PEs(*pes))
}

type tally struct {
	word  string
	count int
}

func run(pe *pgas.PE, out io.Writer, name string, top int) error {
	world := pe.World()
	counts := dist.NewMap[string](world, func(a, b int) int { return a + b })
	defer counts.Free()
	err := readWords(name, pe.Rank(), pe.Size(), func(word string) { counts.Put(word, 1) })
	distinct := counts.Len() // drains, so it comes before any other collective
	if err := collective.FirstError(world, err); err != nil {
		return err
	}

	own, total := []tally{}, 0
	for word, count := range counts.Local() {
		own, total = append(own, tally{word, count}), total+count
	}
	total = collective.ReduceValue(world, collective.Sum, total)
	candidates := slices.Concat(collective.CollectValue(world, mostFrequent(own, top))...)
	if pe.Rank() != 0 {
		return nil
	}
	report := fmt.Appendf(nil, "%d words, %d distinct\n", total, distinct)
	for _, t := range mostFrequent(candidates, top) {
		report = fmt.Appendf(report, "%d %s\n", t.count, t.word)
	}
	_, err = out.Write(report)
	return err
}

func mostFrequent(all []tally, n int) []tally {
	slices.SortFunc(all, func(a, b tally) int { return cmp.Or(b.count-a.count, cmp.Compare(a.word, b.word)) })
	return all[:min(n, len(all))]
}
