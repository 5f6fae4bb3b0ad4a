package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/msg"
	"github.com/goshmem/goshmem/pgas/pario"
)

// sortAndServe sorts the records of a CSV file, and has PE 0 fetch every part by calls and print it.
func sortAndServe(pe *pgas.PE) error {
	world := pe.World()
	lines, err := pario.OpenLines(world, flag.Arg(1), pario.Quoted())
	if err != nil {
		return err
	}
	records, err := csv.NewReader(lines).ReadAll()
	if err := errors.Join(err, lines.Close()); err != nil {
		return err
	}
	part := dist.SortFunc(world, records, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	fetch := dist.NewService(world, func(_ context.Context, _, i int) ([]string, error) { return part[i], nil })
	for owner, count := range collective.CollectValue(world, len(part)) {
		if pe.Rank() != 0 {
			break
		}
		fetched, errs := make([][]string, count), make([]error, count)
		var callers sync.WaitGroup
		for i := range count {
			callers.Go(func() { fetched[i], errs[i] = fetch.Call(context.Background(), owner, i) })
		}
		callers.Wait()
		if err := errors.Join(errs...); err != nil {
			return err
		}
		for _, record := range fetched {
			fmt.Println(record[0], len(record[1]), strings.Count(record[1], "\n"))
		}
	}
	return fetch.Close()
}

// serving returns a job in which PE 0 calls PE 1 once, and PE 1 goes straight to Close.
func serving(handle func()) func(*pgas.PE) error {
	return func(pe *pgas.PE) (err error) {
		s := dist.NewService(pe.World(), func(context.Context, int, int) (int, error) {
			handle()
			return 0, nil
		})
		if pe.Rank() == 0 {
			_, err = s.Call(context.Background(), 1, 0)
		}
		return errors.Join(err, s.Close())
	}
}

func idleService[Q any](pe *pgas.PE) *dist.Service[Q, int] {
	return dist.NewService(pe.World(), func(context.Context, int, Q) (int, error) { return 0, nil })
}

// failingPastClose has PE 1 fail with a deferred Close, while the others wait in a barrier.
func failingPastClose(fail func() error) func(*pgas.PE) error {
	return func(pe *pgas.PE) error {
		s := idleService[int](pe)
		defer func() { _ = s.Close() }()
		if pe.Rank() == 1 {
			return fail()
		}
		pe.Barrier()
		return nil
	}
}

func init() {
	maps.Copy(fileJobs, map[string]func(*pgas.PE) error{
		"sort-and-serve": sortAndServe,
		"handler-panics": serving(func() { panic("burst") }),
		"handler-exits":  serving(runtime.Goexit),
		"handler-hangs":  serving(func() { select {} }),
		"handler-timer":  serving(func() { <-time.After(2500 * time.Millisecond) }),
		"handler-computes": serving(func() {
			for start := time.Now(); time.Since(start) < 700*time.Millisecond; {
				runtime.Gosched()
			}
		}),
		"service-error": failingPastClose(func() error { return errors.New("out of luck") }),
		"service-panic": failingPastClose(func() error { panic("burst") }),
		"service-close-skipped": func(pe *pgas.PE) error {
			if s := idleService[int](pe); pe.Rank() == 1 {
				return s.Close()
			}
			return nil
		},
		"stall-beside-services": func(pe *pgas.PE) error {
			for range 5 {
				idleService[int](pe)
			}
			_, err := msg.Recv(pe.World(), []int{0}, 1-pe.Rank(), 7)
			return err
		},
	})
	maps.Copy(mismatches, map[string]body{
		"service-types": odd(func(pe *pgas.PE) { idleService[string](pe) }, func(pe *pgas.PE) { idleService[int](pe) }),
		"sort-types": odd(
			func(pe *pgas.PE) { dist.SortFunc(pe.World(), nil, cmp.Compare[string]) },
			func(pe *pgas.PE) { dist.SortFunc(pe.World(), nil, cmp.Compare[int]) }),
		"lines-options": odd(
			func(pe *pgas.PE) { _, _ = pario.OpenLines(pe.World(), "text", pario.Quoted()) },
			func(pe *pgas.PE) { _, _ = pario.OpenLines(pe.World(), "text") }),
	})
}
