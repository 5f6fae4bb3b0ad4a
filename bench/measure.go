package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

// workload is something to time.
type workload struct {
	name  string
	bytes int    // in one operation
	runs  int    // in a batch of the C programs'; 0 in a sweep
	sweep string // what the sweep varies, if this is a step of one
	setUp func(*fixture) loop
}

// loop is a workload that is ready to run, on every PE.
type loop struct {
	ops   int // in one run; 0 means 1
	run   func(runs int)
	check func() error
}

// fixture is what a workload is set up with.
type fixture struct {
	*pgas.PE
	world       *pgas.Team
	me, next, n int
	bytes       int
	quick       bool // only a check, so inputs may be small
	cleanups    []func()
}

func symmetric[T any](f *fixture, n int) pgas.Array[T] {
	a := pgas.Make[T](f.PE, n)
	f.cleanups = append(f.cleanups, func() { pgas.Free(f.PE, a) })
	return a
}

// memory is where a workload's buffers lie.
type memory bool

const shared, private memory = true, false

// buffer returns n copies of x.
func buffer[T any](f *fixture, where memory, n int, x T) []T {
	var b []T
	if where == shared {
		b = symmetric[T](f, n).Local()
	} else {
		b = make([]T, n)
	}
	fill(b, x)
	return b
}

func fill[T any](b []T, x T) {
	for i := range b {
		b[i] = x
	}
}

func expect[T comparable](what string, want T, got ...T) error {
	if i := slices.IndexFunc(got, func(x T) bool { return x != want }); i >= 0 {
		return fmt.Errorf("%s holds %v at %d, and should hold %v", what, got[i], i, want)
	}
	return nil
}

// schedule is how a workload is timed.
type schedule struct {
	batches  int
	mostRuns int
	batch    time.Duration // a batch grows until it takes this long
	total    time.Duration // or, if slow, there are fewer batches
	warmUp   time.Duration
}

func (w workload) schedule(quick bool) schedule {
	switch {
	case quick:
		return schedule{batches: 1, mostRuns: 2, batch: time.Millisecond}
	case w.sweep != "": // many short batches, so that there is a tail to see
		s := schedule{batches: 201, mostRuns: 1 << 20, batch: 50 * time.Microsecond, total: 200 * time.Millisecond}
		if w.sweep == "pes" { // a new job's PEs are not yet spread over the cores
			s.warmUp = 200 * time.Millisecond
		}
		return s
	}
	return schedule{batches: 9, mostRuns: w.runs, batch: 20 * time.Millisecond, total: time.Minute}
}

// measure times batches on PE 0, each after a barrier, as the C programs do.
func measure(pe *pgas.PE, w workload, quick bool, r *result) error {
	f := &fixture{PE: pe, world: pe.World(), me: pe.Rank(), next: (pe.Rank() + 1) % pe.Size(), n: pe.Size(), bytes: w.bytes, quick: quick}
	l, s := w.setUp(f), w.schedule(quick)
	batch := func(runs int) time.Duration {
		pe.Barrier()
		start := time.Now()
		l.run(runs)
		return collective.BroadcastValue(f.world, time.Since(start), 0)
	}
	runs := 1
	batch(runs) // takes the page faults
	took := batch(runs)
	for ; runs < s.mostRuns && took < s.batch; took = batch(runs) {
		runs = min(2*runs, s.mostRuns)
	}
	for warmed := took; warmed < s.warmUp; warmed += batch(runs) {
	}
	for range min(s.batches, max(int(s.total/max(took, 1)), 9)) {
		r.samples = append(r.samples, float64(batch(runs))/float64(runs*max(l.ops, 1)))
	}
	r.summarise(runs * max(l.ops, 1))

	pe.Barrier()
	if err := l.check(); err != nil {
		return err
	}
	for _, cleanup := range f.cleanups {
		cleanup()
	}
	return nil
}
