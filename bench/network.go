package main

import (
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

// These workloads run anywhere, but tell most between hosts, where completing an
// operation costs far more than starting it.

func putAndQuiet(f *fixture) loop {
	return putWord(func(word pgas.Var[int], pe, runs int) int {
		for i := range runs {
			word.On(pe).Put(i)
			f.Quiet()
		}
		return 0
	})(f)
}

// A wordStream starts an operation on each of a PE's words, after which they all hold the count of runs.
type wordStream func(words pgas.Array[int], pe, runs int)

//go:noinline
func streamPuts(words pgas.Array[int], pe, runs int) {
	for i := range words.Len() {
		words.On(pe).At(i).Put(runs)
	}
}

//go:noinline
func streamAdds(words pgas.Array[int], pe, _ int) {
	for i := range words.Len() {
		atomics.Add(words.On(pe).At(i), 1)
	}
}

// streamed has PE 0 complete a thousand operations at a time.
func streamed(stream wordStream) func(*fixture) loop {
	return func(f *fixture) loop {
		words, done := symmetric[int](f, 1000), 0
		return loop{
			ops: words.Len(),
			run: onFirst(f, func(runs int) {
				for range runs {
					done++
					stream(words, f.next, done)
					f.Quiet()
				}
			}),
			check: func() error {
				got := make([]int, words.Len())
				words.On(1 % f.n).Get(got)
				return expect("the target", collective.BroadcastValue(f.world, done, 0), got...)
			},
		}
	}
}

// putNBI completes two puts at a time.
func putNBI(f *fixture) loop {
	remote, local := symmetric[byte](f, f.bytes), buffer(f, private, f.bytes, byte(1))
	return loop{
		ops: 2,
		run: onFirst(f, func(runs int) {
			for range runs {
				remote.On(f.next).PutNBI(local)
				remote.On(f.next).PutNBI(local)
				f.Quiet()
			}
		}),
		check: func() error {
			clear(local)
			remote.On(1 % f.n).Get(local)
			return expect("the target", 1, local...)
		},
	}
}

// putsFromGoroutines has many goroutines of PE 0 each put a buffer and complete it. The time is
// for one of them, and should not grow with their number.
func putsFromGoroutines(goroutines int) func(*fixture) loop {
	return func(f *fixture) loop {
		if f.quick {
			goroutines = 10
		}
		remote, local := symmetric[byte](f, f.bytes), buffer(f, private, f.bytes, byte(1))
		return loop{
			ops: goroutines,
			run: onFirst(f, func(runs int) {
				for range runs {
					var group sync.WaitGroup
					for range goroutines {
						group.Go(func() {
							remote.On(f.next).Put(local)
							f.Quiet()
						})
					}
					group.Wait()
				}
			}),
			check: func() error {
				clear(local)
				remote.On(1 % f.n).Get(local)
				return expect("the target", 1, local...)
			},
		}
	}
}

// fetchAddWhileComputing is fetchAdd on a target that makes no call of the library meanwhile.
func fetchAddWhileComputing(f *fixture) loop {
	adds, finished, batches := fetchAdd(f), symmetric[uint64](f, 1), uint64(0)
	return loop{
		run: func(runs int) {
			batches++
			adds.run(runs)
			switch f.me {
			case 0:
				atomics.Add(finished.At(0).On(f.next), 1)
			case 1:
				for flag := &finished.Local()[0]; atomic.LoadUint64(flag) < batches; {
				}
			}
		},
		check: adds.check,
	}
}
