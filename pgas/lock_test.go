package pgas_test

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/wait"
)

func TestLockExcludesPEsAndGoroutines(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		lock, counter, rounds := pgas.NewLock(pe), pgas.New[int](pe).On(0), testkit.Rounds(2000)/pe.Size()
		var workers sync.WaitGroup
		for range 3 {
			workers.Go(func() {
				for range rounds {
					lock.Lock()
					value := counter.Get()
					runtime.Gosched()
					counter.Put(value + 1) // Unlock completes it
					lock.Unlock()
				}
			})
		}
		workers.Wait()
		pe.Barrier()
		testkit.Equal(t, "counter", counter.Get(), 3*rounds*pe.Size())
		testkit.Panics(t, lock.Unlock, "does not hold")
		lock.Free()
		testkit.Panics(t, lock.Lock, "pgas: Lock", "freed")
	})
}

func TestLockServesInOrderOfArrival(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		lock, served, turn := pgas.NewLock(pe), pgas.New[int](pe).On(0), pgas.New[int](pe)
		if pe.Rank() == 0 {
			lock.Lock()
			// The others queue up from the highest rank down.
			for rank := pe.Size() - 1; rank > 0; rank-- {
				tail := lock.Tail()
				turn.On(rank).Put(1)
				wait.Poll(func() bool { return lock.Tail() != tail })
			}
		} else {
			wait.Until(turn, wait.EQ, 1)
			testkit.Equal(t, "TryLock on a held lock", lock.TryLock(), false)
			lock.Lock()
			testkit.Equal(t, "PEs served before", atomics.FetchAdd(served, 1), pe.Size()-1-pe.Rank())
		}
		lock.Unlock()
	}, 3, 8)
}

func TestLockHistoryIsLinearizable(t *testing.T) {
	type call struct {
		takes      bool
		start, end int64
	}
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		lock, ticks := pgas.NewLock(pe), pgas.New[int64](pe).On(0)
		random := rand.New(rand.NewPCG(1, uint64(pe.Rank())))
		var history []call
		for i := range testkit.Rounds(1000) {
			if i%10 == 0 {
				pe.Barrier() // keeps the PEs at it together
			}
			start := atomics.FetchAdd(ticks, 1)
			if random.IntN(2) == 0 {
				lock.Lock()
			} else if !lock.TryLock() {
				continue
			}
			history = append(history, call{true, start, atomics.FetchAdd(ticks, 1)})
			start = atomics.FetchAdd(ticks, 1)
			lock.Unlock()
			history = append(history, call{false, start, atomics.FetchAdd(ticks, 1)})
		}
		var operations []porcupine.Operation
		for _, c := range collective.Collect(pe.World(), nil, history) {
			operations = append(operations, porcupine.Operation{Input: c.takes, Call: c.start, Return: c.end})
		}
		mutex := porcupine.Model{
			Init: func() any { return false },
			Step: func(held, takes, _ any) (bool, any) { return held != takes, takes },
		}
		if pe.Rank() == 0 && !porcupine.CheckOperations(mutex, operations) {
			t.Fatal("two PEs held the lock at once")
		}
	}, 2, 3)
}
