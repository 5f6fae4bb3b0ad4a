package pgas_test

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/barrier"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/wait"
)

// staleReads has PE 0 run send and PE 1 run receive, 100 times. It returns, on PE 1, how
// often the data that send had put was not there after receive.
func staleReads(pe *pgas.PE, send, receive func(round int)) (stale int) {
	data := pgas.New[int](pe).On(1)
	for round := 1; round <= 100; round++ {
		if pe.Rank() == 0 {
			data.Put(round)
			send(round)
		} else {
			receive(round)
			if data.Get() != round {
				stale++
			}
		}
		pe.Quiet()
		pe.World().Sync()
	}
	return stale
}

// A reader that load keeps from running misses a gap, so this goes on until it has seen one.
// Package sim tests how often they come.
func TestSimulationExposesAMissingFence(t *testing.T) {
	for seed := range 10 {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Setenv("PGAS_SEED", fmt.Sprint(seed))
			testkit.OnNodes(t, 2, 2, func(_ *testing.T, pe *pgas.PE) {
				defer testkit.Watchdog("a missing Fence went unnoticed")()
				for stale := 0; stale == 0; {
					flag := pgas.New[int](pe).On(1)
					own := staleReads(pe, flag.Put, func(round int) { wait.Until(flag, wait.EQ, round) })
					stale = collective.BroadcastValue(pe.World(), own, 1)
				}
			})
		})
	}
}

func TestSimulationUsesNonblockingBuffersLate(t *testing.T) {
	testkit.OnNodes(t, 2, 2, func(t *testing.T, pe *pgas.PE) {
		a, buffer, changed := pgas.Make[int](pe, 1).On(1-pe.Rank()), []int{0}, 0
		for round := 1; round <= 100; round++ {
			buffer[0] = round
			a.PutNBI(buffer)
			if !mem.RaceEnabled { // the race detector would report it first
				buffer[0] = -round
			}
			pe.Quiet()

			buffer[0] = 0
			a.GetNBI(buffer)
			pe.World().Sync()
			testkit.Equal(t, "a GetNBI buffer before Quiet", buffer[0], 0)
			pe.Quiet()
			testkit.Equal(t, "and after", max(buffer[0], -buffer[0]), round)
			if buffer[0] < 0 {
				changed++
			}
		}
		testkit.Equal(t, "some PutNBI read its source late", changed > 0 || mem.RaceEnabled, true)
	})
}

// Each of these calls is all that stands between a put and a read of it.
func TestWhatOrdersPutsAcrossNodes(t *testing.T) {
	testkit.OnNodes(t, 2, 2, func(t *testing.T, pe *pgas.PE) {
		flag, lock := pgas.New[int](pe).On(1), pgas.NewLock(pe)
		flags := barrier.New(barrier.Auto, pe.Rank(), 2, pgas.Make[uint64](pe, barrier.Words()).On)
		check := func(what string, send, receive func(int)) {
			flag.Put(0)
			testkit.Equal(t, "stale reads after "+what, staleReads(pe, send, receive), 0)
		}
		onBoth := func(what string, call func()) { check(what, func(int) { call() }, func(int) { call() }) }
		awaitFlag := func(round int) { wait.Until(flag, wait.EQ, round) }

		check("Fence", func(round int) { pe.Fence(); flag.Put(round) }, awaitFlag)
		check("Fence and a fetching atomic", func(round int) { pe.Fence(); atomics.Swap(flag, round) }, awaitFlag)
		onBoth("Quiet", func() { pe.Quiet(); pe.World().Sync() })
		onBoth("QuietOn", func() { pe.QuietOn(1); pe.World().Sync() })
		onBoth("Barrier", pe.Barrier)
		onBoth("Arrive", flags.Sync)
		onBoth("allocation", func() { pgas.New[int](pe) })

		data := pgas.New[int](pe).On(1)
		for round := 1; round <= 100; round++ {
			if pe.Rank() == 0 {
				lock.Lock()
			}
			pe.Barrier()
			if pe.Rank() == 0 {
				data.Put(round)
			} else {
				lock.Lock()
				testkit.Equal(t, "the last holder's put", data.Get(), round)
			}
			lock.Unlock()
			pe.Barrier()
		}
	})
}

func TestNodesShareNoMemory(t *testing.T) {
	testkit.OnNodes(t, 5, 2, func(t *testing.T, pe *pgas.PE) {
		a, node := pgas.Make[int](pe, 1), pe.Shared()
		testkit.Equal(t, "the node's size and rank", [2]int{node.Size(), node.Rank()}, [2]int{3 - pe.Rank()%2, pe.Rank() / 2})
		for peer := range pe.Size() {
			elements, direct := a.On(peer).Direct()
			testkit.Equal(t, "Direct", [2]bool{direct, elements != nil}, [2]bool{peer%2 == pe.Rank()%2, direct})
		}
		testkit.Panics(t, node.Free, "Shared", "until Finalize")

		// Nothing that others write takes up this node's memory.
		const size = 32 << 20
		big := pgas.Make[byte](pe, size)
		if pe.Rank() == 0 {
			big.On(1).Put(make([]byte, size))
		}
		pe.Barrier()
		testkit.Equal(t, "the put's pages are on this node", testkit.SharedMemory() >= size, pe.Rank()%2 == 1)
	})
}

// Neither PE makes a call that could move the operations on.
func TestOperationsProgressWithoutCalls(t *testing.T) {
	testkit.OnNodes(t, 2, 2, func(_ *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("an operation waited for a call")()
		ball := pgas.New[int64](pe)
		own, other := ball.Local(), ball.On(1-pe.Rank())
		for hit := int64(pe.Rank()); hit < 40; hit += 2 {
			for atomic.LoadInt64(own) != hit {
			}
			atomics.Store(other, hit+1)
		}
	})
}

func TestRemoteAtomicsAreIndivisibleAgainstLocalOnes(t *testing.T) {
	testkit.OnNodes(t, 4, 2, func(t *testing.T, pe *pgas.PE) {
		const rounds = 20000
		count, sum := pgas.New[int32](pe).On(0), pgas.New[float64](pe).On(0)
		done, added := pgas.New[int](pe).On(0), 0
		// The PEs of node 0 keep at it for as long as the others do.
		for ; pe.Rank()%2 == 1 && added < rounds || pe.Rank()%2 == 0 && atomics.Load(done) < 2; added++ {
			atomics.Add(count, 1)
			atomics.Add(sum, 1)
		}
		pe.Quiet()
		atomics.Add(done, pe.Rank()%2)
		pe.Barrier()
		total := collective.ReduceValue(pe.World(), collective.Sum, added)
		testkit.Equal(t, "totals", [2]int{int(count.Get()), int(sum.Get())}, [2]int{total, total})
	})
}

// Payloads of changing lengths pass through the same memory on each node.
func TestShortCollectivesOnManyNodes(t *testing.T) {
	testkit.OnNodes(t, 12, 7, func(t *testing.T, pe *pgas.PE) {
		reversed, err := pe.World().SplitStrided(11, -1, 12)
		testkit.Must(t, err)
		random := rand.New(rand.NewPCG(1, 2))
		for round := range 100 {
			var own, want [60]int
			for rank := range pe.Size() {
				for i := range random.IntN(1 << random.IntN(6)) {
					want[i] += round + rank
					if rank == pe.Rank() {
						own[i] = round + rank
					}
				}
			}
			collective.Reduce([]*pgas.Team{pe.World(), reversed}[round/10%2], collective.Sum, own[:], own[:])
			testkit.Equal(t, "the sum", own, want)
		}
	})
}
