package main

import (
	"fmt"
	"os"
	"os/exec"

	"github.com/goshmem/goshmem/barrier"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/wait"
)

func ringHop(f *fixture) loop {
	flag, laps := symmetric[int](f, 1).At(0), 0
	return loop{
		ops: f.n,
		run: func(runs int) {
			first, next := f.me == 0, f.next
			for lap := laps + 1; lap <= laps+runs; lap++ {
				if first {
					flag.On(next).Put(lap)
					wait.Until(flag, wait.EQ, lap)
				} else {
					wait.Until(flag, wait.EQ, lap)
					flag.On(next).Put(lap)
				}
			}
			laps += runs
		},
		check: func() error { return expect("the flag", laps, flag.Get()) },
	}
}

// pollHop is a ring in which each PE polls the flag of the one before it.
func pollHop(f *fixture) loop {
	flag, laps := symmetric[int](f, 1).At(0), 0
	before := flag.On((f.me + f.n - 1) % f.n)
	return loop{
		ops: f.n,
		run: func(runs int) {
			for range runs {
				awaited := laps + min(f.me, 1) // PE 0 starts each lap
				wait.Poll(func() bool { return before.Get() >= awaited })
				laps++
				flag.Put(laps)
			}
		},
		check: func() error { return expect("the flag", laps, flag.Get()) },
	}
}

func worldBarrier(f *fixture) loop {
	pe := f.PE
	return loop{
		run: func(runs int) {
			for range runs {
				pe.Barrier()
			}
		},
		check: func() error { return checkBarrier(f, pe.Barrier) },
	}
}

func chosenBarrier(algorithm barrier.Algorithm) func(*fixture) loop {
	return func(f *fixture) loop {
		b := barrier.New(algorithm, f.me, f.n, symmetric[uint64](f, barrier.Words()).On)
		return loop{
			run: func(runs int) {
				for range runs {
					b.Sync()
				}
			},
			check: func() error { return checkBarrier(f, b.Sync) },
		}
	}
}

func checkBarrier(f *fixture, synchronize func()) error {
	word := symmetric[int](f, 1).At(0)
	word.On(f.next).Put(1)
	synchronize()
	return expect("a word that was put before the barrier", 1, word.Get())
}

func lockHandover(f *fixture) loop {
	lock, counter, count := pgas.NewLock(f.PE), symmetric[int](f, 1).At(0).On(0), 0
	f.cleanups = append(f.cleanups, lock.Free)
	return loop{
		ops: f.n,
		run: func(runs int) {
			for range runs {
				lock.Lock()
				counter.Put(counter.Get() + 1)
				lock.Unlock()
			}
			count += runs * f.n
			f.Barrier() // so that the time includes every PE's acquisitions
		},
		check: func() error { return expect("the counter", count, counter.Get()) },
	}
}

// startToExit times an empty job of the same size, while this one sleeps.
func startToExit(f *fixture) loop {
	self, err := os.Executable()
	return loop{
		run: onFirst(f, func(runs int) {
			for i := 0; i < runs && err == nil; i++ {
				err = exec.Command(self, "-empty", fmt.Sprint("-n=", f.n)).Run()
			}
		}),
		check: func() error { return err },
	}
}
