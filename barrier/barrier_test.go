package barrier_test

import (
	"fmt"
	"testing"

	"github.com/goshmem/goshmem/barrier"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pgastest"
	"github.com/goshmem/goshmem/wait"
)

func TestNobodyPassesEarly(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		for _, algorithm := range []barrier.Algorithm{barrier.Auto, barrier.Central, barrier.Dissemination} {
			b := barrier.New(algorithm, pe.Rank(), pe.Size(), pgas.Make[uint64](pe, barrier.Words()).On)
			progress := pgas.New[int](pe)
			for round := 1; round <= testkit.Rounds(3000)/pe.Size(); round++ {
				progress.Put(round)
				b.Sync()
				for peer := range pe.Size() {
					if got := progress.On(peer).Get(); got != round && got != round+1 {
						t.Fatalf("algorithm %d, round %d: PE %d is in round %d", algorithm, round, peer, got)
					}
				}
			}
		}
	}, 1, 2, 3, 8, 9, 70)
}

func TestArriveDoesNotBlock(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("Arrive blocked")()
		for _, algorithm := range []barrier.Algorithm{barrier.Central, barrier.Dissemination} {
			flags, turn := pgas.Make[uint64](pe, barrier.Words()), pgas.New[int](pe)
			b := barrier.New(algorithm, pe.Rank(), pe.Size(), flags.On)
			_, next := testkit.Neighbours(pe)
			wait.Until(turn, wait.EQ, pe.Rank()) // each arrives only after the one before
			b.Arrive()
			testkit.Panics(t, b.Arrive, "twice")
			turn.On(next).Put(pe.Rank() + 1)
			b.Wait()
			testkit.Panics(t, b.Wait, "without Arrive")
		}
	})
}

func TestMisuse(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		flags := pgas.Make[uint64](pe, barrier.Words())
		testkit.Panics(t, func() { barrier.New(barrier.Auto, 1, 1, flags.On) }, "no rank 1")
		testkit.Panics(t, func() { barrier.New(9, 0, 1, flags.On) }, "algorithm 9")
		testkit.Panics(t, func() { barrier.New(barrier.Auto, 0, 1, flags.Slice(0, 3).On) }, "3 words", fmt.Sprint(barrier.Words()))
		b := barrier.New(barrier.Auto, 0, 1, flags.On)
		pgas.Free(pe, flags)
		testkit.Panics(t, b.Sync, "freed")
	}, 1)
}

// PE 0 would pass without PE 2, which the others count.
func TestDifferentSizesPanic(t *testing.T) {
	t.Setenv("PGAS_SIMULATE", "")
	pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) {
		for _, algorithm := range []barrier.Algorithm{barrier.Central, barrier.Dissemination} {
			b := barrier.New(algorithm, pe.Rank(), min(pe.Rank()+2, 3), pgas.Make[uint64](pe, barrier.Words()).On)
			switch pe.Rank() {
			case 0:
				testkit.Panics(t, b.Sync, "different sizes")
			case 1:
				b.Arrive()
			}
		}
	})
}
