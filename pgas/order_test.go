package pgas_test

import (
	"sync"
	"testing"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pgastest"
	"github.com/goshmem/goshmem/wait"
)

// Message passing: whoever sees the flag sees the data that was fenced before it.
func TestFenceOrdersDataBeforeFlag(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		rounds := testkit.Rounds(2_000_000)
		words := pgas.Make[int](pe, 64).On(1)
		direct, near := words.Direct()
		flag := words.At(63)
		for i := 1; pe.Rank() == 0 && i <= rounds; i++ {
			words.At(0).Put(i)
			if near {
				direct[32] = i
			} else {
				atomics.Store(words.At(32), i)
			}
			pe.Fence()
			flag.Put(i)
		}
		for seen := 0; pe.Rank() == 1 && seen < rounds; {
			seen = wait.Until(flag, wait.GT, seen)
			if put, stored := words.At(0).Get(), words.At(32).Get(); put < seen || stored < seen {
				t.Fatalf("flag %d came before data %d and %d", seen, put, stored)
			}
		}
	})
}

// Store buffering: with Quiet between its write and its read, one of two PEs sees the other's.
func TestQuietOrdersWriteBeforeRead(t *testing.T) {
	testkit.OnNodes(t, 2, 1, func(t *testing.T, pe *pgas.PE) {
		rounds, other := testkit.Rounds(20000), 1-pe.Rank()
		flags, seen := pgas.Make[[16]int](pe, rounds), pgas.Make[int](pe, rounds)
		own := flags.Local()
		theirs, _ := flags.On(other).Direct()
		for i := range rounds {
			seen.Local()[i] = theirs[i][1] // brings the line near, so that the read is quick
			pe.Barrier()
			own[i][0] = 1
			pe.Quiet()
			seen.Local()[i] = theirs[i][0]
		}
		pe.Barrier()
		for i := range rounds {
			if seen.At(i).Get()+seen.At(i).On(other).Get() == 0 {
				t.Fatalf("round %d: neither PE saw the other's write", i)
			}
		}
	})
}

func TestManyBarriersOnFewCores(t *testing.T) {
	pgastest.Run(t, 16, func(t *testing.T, pe *pgas.PE) {
		rounds, count := testkit.Rounds(10000), pgas.New[int](pe).On(0)
		if !testkit.Tuned {
			rounds /= 10
		}
		for i := 1; i <= rounds; i++ {
			atomics.Add(count, 1)
			pe.Barrier()
			if got := atomics.Load(count); got < 16*i {
				t.Fatalf("passed barrier %d after only %d arrivals", i, got)
			}
		}
	})
}

// Under -race, a false report fails this test.
func TestSynchronisationGuardsGoMemory(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		flags, lock := pgas.Make[uint64](pe, 5), pgas.NewLock(pe)
		for i, publish := range []func(pgas.Var[uint64]){
			func(flag pgas.Var[uint64]) { atomics.Store(flag, 1) },
			func(flag pgas.Var[uint64]) { flags.PutSignal(nil, flag, 1) },
			func(flag pgas.Var[uint64]) { pe.Fence(); flag.Put(1) },
			func(pgas.Var[uint64]) { flags.At(4).On(1 - pe.Rank()).Put(1) }, // returns through the other PE
		} {
			private := 0
			var publisher sync.WaitGroup
			publisher.Go(func() {
				private = 1
				publish(flags.At(i))
			})
			if i == 3 {
				wait.Until(flags.At(4), wait.EQ, 1)
				flags.At(3).On(1 - pe.Rank()).Put(1)
			}
			wait.Until(flags.At(i), wait.EQ, 1)
			testkit.Equal(t, "Go memory", private, 1)
			publisher.Wait() // only now, since it orders the two by itself
		}

		var workers sync.WaitGroup
		total := 0
		for range 4 {
			workers.Go(func() {
				for range 100 {
					lock.Lock()
					total++
					lock.Unlock()
				}
			})
		}
		workers.Wait()
		testkit.Equal(t, "total", total, 400)
	})
}
