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

	// baseline, if set, is another way to do the same. The two are timed in turns, so that
	// a change in the machine's speed leaves their ratio alone.
	baseline func(*fixture) loop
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

func (f *fixture) cleanUp() {
	for _, cleanup := range f.cleanups {
		cleanup()
	}
	f.cleanups = nil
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
	fewest, most int // batches
	mostRuns     int
	batch        time.Duration // a batch grows until it takes this long
	total        time.Duration // after this long, the fewest batches will do
	warmUp       time.Duration
}

func (w workload) schedule(quick bool) schedule {
	switch {
	case quick:
		return schedule{fewest: 1, most: 1, mostRuns: 2, batch: time.Millisecond}
	case w.baseline != nil:
		return schedule{fewest: 15, most: 201, mostRuns: w.runs, batch: 5 * time.Millisecond, total: time.Second}
	case w.sweep != "": // many short batches, so that there is a tail to see
		s := schedule{fewest: 9, most: 201, mostRuns: 1 << 20, batch: 50 * time.Microsecond, total: 200 * time.Millisecond}
		if w.sweep == "pes" { // a new job's PEs are not yet spread over the cores
			s.warmUp = 200 * time.Millisecond
		}
		return s
	}
	// The C programs have the same, in compare/peers/timing.h.
	return schedule{fewest: 1, most: 9, mostRuns: w.runs, batch: 10 * time.Millisecond, total: 100 * time.Millisecond}
}

// sample returns the times of some batches, and the runs in each. Batches double
// until two in a row are long enough, since one may have been interrupted.
func (s schedule) sample(batch func(runs int) time.Duration) (times []time.Duration, runs int) {
	runs = 1
	batch(runs) // takes the page faults
	var elapsed, sampled time.Duration
	for len(times) < s.fewest || len(times) < s.most && sampled < s.total {
		took := batch(runs)
		elapsed += took
		switch {
		case took < s.batch && runs < s.mostRuns && len(times) < 2:
			runs, times, sampled = min(2*runs, s.mostRuns), nil, 0
		case elapsed >= s.warmUp:
			times, sampled = append(times, took), sampled+took
		}
	}
	return times, runs
}

// measure times batches on PE 0, each after a barrier, as the C programs do.
func measure(pe *pgas.PE, w workload, quick bool, r *result) error {
	f := &fixture{PE: pe, world: pe.World(), me: pe.Rank(), next: (pe.Rank() + 1) % pe.Size(), n: pe.Size(), bytes: w.bytes, quick: quick}
	loops := []loop{w.setUp(f)}
	if w.baseline != nil {
		loops = append(loops, w.baseline(f))
	}
	perOp, batches := make([][]float64, len(loops)), 0 // nanoseconds, for each loop and batch
	times, runs := w.schedule(quick).sample(func(runs int) (own time.Duration) {
		batches++
		for turn := range loops {
			i := (batches + turn) % len(loops) // neither always goes first
			pe.Barrier()
			start := time.Now()
			loops[i].run(runs)
			took := collective.BroadcastValue(f.world, time.Since(start), 0)
			perOp[i] = append(perOp[i], float64(took)/float64(runs*max(loops[i].ops, 1)))
			if i == 0 {
				own = took
			}
		}
		return own
	})
	r.samples = perOp[0][batches-len(times):]
	if w.baseline != nil {
		r.compare(perOp[1][batches-len(times):])
	}
	r.summarise(runs * max(loops[0].ops, 1))

	pe.Barrier()
	for _, l := range loops {
		if err := l.check(); err != nil {
			return err
		}
	}
	f.cleanUp()
	return nil
}
