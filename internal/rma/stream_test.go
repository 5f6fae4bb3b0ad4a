package rma

import (
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
)

// The C library declares the same.
func TestStreamLayout(t *testing.T) {
	var s Stream
	if size := mem.Size[Stream](); size != 64+32*StreamSlots || mem.Address(s.slots[:])-mem.Address(mem.One(&s)) != 64 {
		t.Errorf("a Stream has %d bytes", size)
	}
}

// The writers never call again, and pause for about as long as the progress goroutine takes to go to sleep.
func TestStreamedWritesAreNeitherLostNorStranded(t *testing.T) {
	const writers, rounds = 4, 60
	nodes := newGatedNodes(t, 3, 8*writers)
	var group sync.WaitGroup
	for g := range writers {
		group.Go(func() {
			random, n, pe, total := rand.New(rand.NewPCG(1, uint64(g))), nodes[0], 1+g%2, uint64(0)
			for range rounds {
				for range 1 + random.IntN(1<<random.IntN(13)) {
					n.Update(n.at(pe, 8*g, 8), Atomic{Op: Add, Value: 1})
					total++
				}
				nodes[pe].until(t, "the additions arrive", func() bool { return nodes[pe].word(8*g) == total })
				time.Sleep(time.Duration(random.Int64N(int64(6 * minLookIn))))
			}
		})
	}
	group.Wait()
}

func TestStreamedAndLockedWritesKeepTheirOrder(t *testing.T) {
	const writers, rounds = 4, 5000
	n := newGatedNodes(t, 2, 8*writers)[0]
	var group sync.WaitGroup
	for g := range writers {
		group.Go(func() {
			word := n.at(1, 8*g, 8)
			for i := uint64(0); i < 2*rounds; i += 2 {
				n.Update(word, Atomic{Op: Add, Value: 1})
				n.Fence()
				n.Update(word, Atomic{Op: CompareSwap, Compare: i + 1, Value: i + 2}) // not streamed
				n.Fence()
			}
			if got := n.Fetch(word, Atomic{Op: Load}); got != 2*rounds {
				t.Errorf("the word is %d", got)
			}
		})
	}
	group.Wait()
}

// A thread may lose its core between claiming a slot and publishing it.
func TestAnUnpublishedSlotHoldsUpNothing(t *testing.T) {
	nodes := newGatedNodes(t, 2, 16)
	n, add := nodes[0], Atomic{Op: Add, Value: 1}
	var late *slot
	for late == nil {
		n.Update(n.at(1, 0, 8), Atomic{Op: Add}) // opens the ring
		late = n.stream.claim()
	}
	for range 3 * StreamSlots {
		n.Update(n.at(1, 0, 8), add)
	}
	n.Quiet()
	if got := nodes[1].word(0); got != 3*StreamSlots {
		t.Errorf("%d additions arrived", got)
	}

	n.until(t, "the progress goroutine sleeps", func() bool { return n.blocked })
	at, notify := n.Route(n.at(1, 0, 16))
	late.publish(head(at+8<<OffsetShift+StoreCode(8)), 7, head(notify), 1)
	nodes[1].until(t, "the late write arrives", func() bool { return nodes[1].word(8) == 7 })
	if got := n.Fetch(n.at(1, 0, 8), Atomic{Op: Load}); got != 3*StreamSlots {
		t.Errorf("in the end the word is %d", got)
	}
}
