package main

import (
	"errors"

	"github.com/goshmem/goshmem/pgas/collective"
)

// source says whether a round writes its source again. One that is reused may
// stay in the readers' caches, as it would not in a real program.
type source bool

const rewritten, reused source = true, false

// collectiveLoop times round, and then checks one more on fresh values.
func collectiveLoop(f *fixture, src []float64, s source, round func(), verify func() error) loop {
	return loop{
		run: func(runs int) {
			for range runs {
				if s == rewritten {
					clear(src)
				}
				round()
			}
		},
		check: func() error {
			fill(src, float64(f.me+2))
			round()
			return verify()
		},
	}
}

// sumOfSources is the sum of the fresh values of the first n PEs.
func sumOfSources(n int) float64 { return float64(n * (n + 3) / 2) }

// barrierAfterLast ends each batch with a barrier. On a slow link a batch is one call, which PE 0 can leave long before the others.
func barrierAfterLast(setUp func(*fixture) loop) func(*fixture) loop {
	return func(f *fixture) loop {
		l := setUp(f)
		run := l.run
		l.run = func(runs int) {
			run(runs)
			f.Barrier()
		}
		return l
	}
}

func allReduce(where memory, s source) func(*fixture) loop {
	return func(f *fixture) loop {
		src, dst := buffer(f, where, f.bytes/8, 1.0), buffer(f, where, f.bytes/8, 1.0)
		return collectiveLoop(f, src, s,
			func() { collective.Reduce(f.world, collective.Sum, dst, src) },
			func() error { return expect("the sum", sumOfSources(f.n), dst...) })
	}
}

func scan(f *fixture) loop {
	src, dst := buffer(f, shared, f.bytes/8, 1.0), buffer(f, shared, f.bytes/8, 1.0)
	return collectiveLoop(f, src, reused,
		func() { collective.Scan(f.world, collective.Sum, dst, src) },
		func() error { return expect("the sum", sumOfSources(f.me+1), dst...) })
}

func broadcast(where memory, s source) func(*fixture) loop {
	return func(f *fixture) loop {
		buf := buffer(f, where, f.bytes/8, 1.0)
		src := buf
		if f.me != 0 {
			src = nil
		}
		return collectiveLoop(f, src, s,
			func() {
				collective.Broadcast(f.world, buf, 0)
				f.Barrier()
			},
			func() error { return expect("the copy", 2, buf...) })
	}
}

func collect(f *fixture) loop {
	src, dst := buffer(f, shared, f.bytes/8, 1.0), buffer(f, shared, f.n*f.bytes/8, 1.0)
	return collectiveLoop(f, src, reused,
		func() { collective.Collect(f.world, dst, src) },
		func() error { return expectBlocks(f, dst) })
}

// allToAll fills two destinations in turn, as an OpenSHMEM program must to do without a barrier.
func allToAll(where memory, s source) func(*fixture) loop {
	return func(f *fixture) loop {
		n := f.n * f.bytes / 8
		src, dst, spare := buffer(f, where, n, 1.0), buffer(f, where, n, 1.0), buffer(f, where, n, 1.0)
		return collectiveLoop(f, src, s,
			func() {
				dst, spare = spare, dst
				collective.AllToAll(f.world, dst, src)
			},
			func() error { return expectBlocks(f, dst) })
	}
}

func expectBlocks(f *fixture, dst []float64) (err error) {
	block := len(dst) / f.n
	for pe := range f.n {
		err = errors.Join(err, expect("a block", float64(pe+2), dst[pe*block:][:block]...))
	}
	return err
}
