// Bench measures the library on this machine.
//
//	go run ./bench -n 2                        the reference workloads, as "name nanoseconds"
//	go run ./bench -sweep size -format table   latency, bandwidth and rate by size
//	go run ./bench -sweep pes -n 16            barriers, reductions and locks by job size
//	go run ./bench -sweep containers           package dist, each row beside the plain way
//	go run ./bench -sweep large                random updates to 1 GiB on each PE
//
// Every workload uses the public API alone, and checks the data that it moved.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/goshmem/goshmem/pgas"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	pes := flag.Int("n", 2, "number of PEs")
	only := flag.String("only", "", "run only these workloads: `names` with commas between")
	sweep := flag.String("sweep", "", "sweep over `what`: size, or pes (powers of two up to -n); sync is one step of the latter; large updates 1 GiB on each PE; containers, grids and (with -tags netrpc) services compare package dist with the plain ways")
	format := flag.String("format", "lines", "output as lines, table, json or benchstat")
	quick := flag.Bool("quick", false, "run each workload only a few times, to check it")
	empty := flag.Bool("empty", false, "run an empty job: what start_to_exit times")
	flag.Parse()
	if *empty {
		pgas.Main(func(*pgas.PE) error { return nil }, pgas.PEs(*pes))
	}

	write, ok := formats[*format]
	if !ok {
		log.Fatalf("-format %q is none of lines, table, json and benchstat", *format)
	}
	suite, ok := suites[*sweep]
	if !ok {
		log.Fatalf("-sweep %q is none of %s", *sweep, strings.Join(slices.Sorted(maps.Keys(suites))[1:], ", "))
	}
	workloads, err := choose(suite(), *only)
	if err != nil {
		log.Fatal(err)
	}
	if *sweep == "pes" {
		results, err := sweepPEs(*pes, *only, *quick)
		if err == nil {
			err = write(os.Stdout, results)
		}
		if err != nil {
			log.Fatal(err)
		}
		return
	}

	pgas.Main(func(pe *pgas.PE) error {
		results, err := runAll(pe, workloads, *quick)
		if err != nil || pe.Rank() != 0 {
			return err
		}
		return write(os.Stdout, results)
	}, pgas.PEs(*pes))
}

func choose(all []workload, only string) ([]workload, error) {
	if only == "" {
		return all, nil
	}
	var known []string
	for _, w := range all {
		known = append(known, w.name)
	}
	names := strings.Split(strings.ReplaceAll(only, " ", ""), ",")
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("-only: no workload %q; choose from %s", name, strings.Join(slices.Compact(known), ", "))
		}
	}
	return slices.DeleteFunc(all, func(w workload) bool { return !slices.Contains(names, w.name) }), nil
}

func runAll(pe *pgas.PE, workloads []workload, quick bool) (results []result, err error) {
	showProgress := pe.Rank() == 0 && pe.Interactive()
	const clearLine = "\r\x1b[K"
	if showProgress {
		defer fmt.Fprint(os.Stderr, clearLine)
	}
	for i, w := range workloads {
		r := result{Name: w.name, PEs: pe.Size(), Bytes: w.bytes, Sweep: w.sweep}
		if showProgress {
			fmt.Fprintf(os.Stderr, "%s%d/%d %s", clearLine, i+1, len(workloads), r.label())
		}
		if err := measure(pe, w, quick, &r); err != nil {
			return nil, fmt.Errorf("%s: %w", r.label(), err)
		}
		results = append(results, r)
	}
	return results, nil
}
