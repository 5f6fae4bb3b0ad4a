// Subject is the program that the end-to-end tests run. Its argument names what
// the job is to do, which is mostly to go wrong.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"time"

	_ "github.com/goshmem/goshmem/internal/testkit" // for ManyCores
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

func main() {
	pes := flag.Int("n", 3, "number of PEs")
	opts := options()
	flag.Parse()
	name := flag.Arg(0)
	beforeMain(name)
	if program, ok := programs[name]; ok {
		program(join())
		return
	}
	if body, ok := fileJobs[name]; ok {
		pgas.Main(body, pgas.PEs(*pes))
	}
	for _, bodies := range []map[string]body{faults, mismatches, stalls, talks, listeners, culprits, profiles, wireJobs, controlJobs, transferJobs, rdmaJobs} {
		if body, ok := bodies[name]; ok {
			pgas.Main(func(pe *pgas.PE) error {
				body(pe)
				return nil
			}, append(*opts, pgas.PEs(*pes))...)
		}
	}
	if name != "error" {
		log.Fatal("no such subject: ", name)
	}
	pgas.Main(func(pe *pgas.PE) error {
		defer pgas.Free(pe, pgas.New[int](pe))
		if pe.Rank() == 1 {
			return fmt.Errorf("out of %s", "luck")
		}
		pe.Barrier()
		return nil
	}, pgas.PEs(*pes))
}

type body func(*pgas.PE)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func join() *pgas.PE {
	pe, err := pgas.Init()
	must(err)
	return pe
}

// programs use Init in place of Main.
var programs = map[string]body{
	"again": func(pe *pgas.PE) {
		old := pgas.Make[int](pe, 1<<20)
		old.At(0).Put(7)
		team, err := pe.World().Split(0, 0)
		must(err)
		collective.Broadcast(team, make([]int, 1000), 0)
		passRound(pe, 1)
		must(pe.Finalize())
		surplus := pe.Finalize()

		pe = join()
		passRound(pe, 2)
		fresh := pgas.Make[int](pe, 1<<20).At(0).Get()
		sum := collective.ReduceValue(pe.World(), collective.Sum, 1)
		must(pe.Finalize())
		defer func() { fmt.Println("fresh", fresh, "sum", sum, surplus, recover()) }()
		old.Local()
	},
	"rounds": func(pe *pgas.PE) {
		for round := range 20 {
			if round > 0 {
				pe = join()
			}
			exercise(pe, round)
			must(pe.Finalize())
		}
		fmt.Println("all rounds verified")
	},
	"again-alone": func(pe *pgas.PE) {
		if must(pe.Finalize()); pe.Rank() != 1 {
			join()
		}
	},
	"deferred-finalize": func(pe *pgas.PE) {
		defer func() { must(pe.Finalize()) }()
		if pe.Rank() == 1 {
			panic("last words")
		}
		time.Sleep(time.Hour)
	},
	"no-finalize": func(pe *pgas.PE) {
		if pe.Rank() != 1 {
			pe.Barrier()
		}
	},
	"size": func(pe *pgas.PE) {
		fmt.Println("a job of", pe.Size())
		must(pe.Finalize())
	},
}

// fault has PE 1 do something while it holds a lock that PE 0 wants, and any
// further PEs compute.
func fault(act body) body {
	return func(pe *pgas.PE) {
		lock := pgas.NewLock(pe)
		if pe.Rank() == 1 {
			lock.Lock()
		}
		pe.Barrier()
		switch pe.Rank() {
		case 0:
			lock.Lock()
		case 1:
			fmt.Fprintln(os.Stderr, "last words at", time.Now().UnixMicro())
			act(pe)
		}
		for {
			runtime.Gosched()
		}
	}
}

var faults = map[string]body{
	"panic":        fault(func(*pgas.PE) { panic("burst") }),
	"goexit":       fault(func(*pgas.PE) { runtime.Goexit() }),
	"exit0":        fault(func(*pgas.PE) { os.Exit(0) }),
	"exit3":        fault(func(*pgas.PE) { os.Exit(3) }),
	"abort":        fault(func(pe *pgas.PE) { pe.Abort(os.ErrInvalid) }),
	"global-exit0": fault(func(pe *pgas.PE) { pe.Exit(0) }),
	"global-exit7": fault(func(pe *pgas.PE) { pe.Exit(7) }),
	"kill": fault(func(*pgas.PE) {
		self, _ := os.FindProcess(os.Getpid())
		must(self.Kill())
	}),
	"hog": fault(func(*pgas.PE) {
		var hoard [][]int
		for range 1024 {
			hoard = append(hoard, slices.Repeat([]int{len(hoard)}, 1<<17))
		}
		log.Fatal("survived with ", len(hoard), " MiB")
	}),
	"too-large": func(pe *pgas.PE) { pgas.Make[byte](pe, 1<<50) },
}
