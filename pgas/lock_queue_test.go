package pgas_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pgastest"
	"github.com/goshmem/goshmem/wait"
)

func TestLockQueuesGoroutinesOfAllPEsInOneOrder(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		lock, served := pgas.NewLock(pe), pgas.New[int](pe).On(0)
		if pe.Rank() == 0 {
			lock.Lock()
		}
		random := rand.New(rand.NewPCG(1, 2)) // the same on all
		var waiters sync.WaitGroup
		for place := range 100 {
			pe.Barrier()
			if random.IntN(pe.Size()) != pe.Rank() {
				continue
			}
			tail := lock.Tail()
			waiters.Go(func() {
				lock.Lock()
				defer lock.Unlock()
				if before := atomics.FetchAdd(served, 1); before != place {
					t.Errorf("arrival %d was served after %d others", place, before)
				}
			})
			wait.Poll(func() bool { return lock.Tail() != tail })
		}
		pe.Barrier()

		// Waiters are cheap because all but one of a PE's are parked.
		stacks := make([]byte, 1<<20)
		stacks = stacks[:runtime.Stack(stacks, true)]
		if polling := strings.Count(string(stacks), "(*lockNode).await("); polling > 1 {
			t.Errorf("%d goroutines poll", polling)
		}
		pe.Barrier()
		if pe.Rank() == 0 {
			lock.Unlock()
		}
		waiters.Wait()
	}, 1, 3)
}

func TestGoroutinesShareManyLocks(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		const goroutines = 200
		locks, rounds := []*pgas.Lock{pgas.NewLock(pe), pgas.NewLock(pe), pgas.NewLock(pe)}, testkit.Rounds(30)
		counters := pgas.Make[int](pe, len(locks)).On(0)
		var workers sync.WaitGroup
		for worker := range goroutines {
			workers.Go(func() {
				for round := range rounds {
					i := (worker + round) % len(locks)
					if round%2 == 0 || !locks[i].TryLock() {
						locks[i].Lock()
					}
					value := counters.At(i).Get()
					runtime.Gosched()
					counters.At(i).Put(value + 1)
					locks[i].Unlock()
				}
			})
		}
		workers.Wait()
		pe.Barrier()
		testkit.Equal(t, "increments", counters.At(0).Get()+counters.At(1).Get()+counters.At(2).Get(), goroutines*rounds*pe.Size())
		testkit.NoAllocs(t, "Lock and Unlock", func() {
			if pe.Rank() == 0 {
				locks[0].Lock()
				defer locks[0].Unlock()
			}
		})
	}, 2, 3)
}

// BenchmarkLockGoroutines logs the processor time that all PEs spend on one
// acquisition. Each op is one acquisition on each of 2 PEs.
func BenchmarkLockGoroutines(b *testing.B) {
	for _, goroutines := range []int{1, 10, 100, 1000} {
		b.Run(fmt.Sprint(goroutines), func(b *testing.B) {
			pgastest.Run(b, 2, func(b *testing.B, pe *pgas.PE) {
				lock, counter := pgas.NewLock(pe), pgas.New[int](pe).On(0)
				before := processorTime(b)
				var workers sync.WaitGroup
				for worker := range goroutines {
					workers.Go(func() {
						for i := worker; i < b.N; i += goroutines {
							lock.Lock()
							counter.Put(counter.Get() + 1)
							lock.Unlock()
						}
					})
				}
				workers.Wait()
				used := collective.ReduceValue(pe.World(), collective.Sum, processorTime(b)-before)
				testkit.Equal(b, "counter", counter.Get(), 2*b.N)
				b.Log(used/time.Duration(2*b.N), "of CPU an acquisition")
			})
		})
	}
}

func processorTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	testkit.Must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
