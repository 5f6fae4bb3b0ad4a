package pgas_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/barrier"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/wait"
)

func perNode[T any](t *testing.T, pe *pgas.PE, n int, opts ...pgas.AllocOption) pgas.Array[T] {
	t.Helper()
	a, err := pgas.Alloc[T](pe, n, append(opts, pgas.PerNode())...)
	testkit.Must(t, err)
	return a
}

// onPlacements runs body on 5 PEs, of which PE p is on node p%nodes.
func onPlacements(t *testing.T, body func(t *testing.T, pe *pgas.PE, nodes int)) {
	for _, nodes := range []int{1, 2, 5} {
		t.Run(fmt.Sprint(nodes, "nodes"), func(t *testing.T) {
			testkit.OnNodes(t, 5, nodes, func(t *testing.T, pe *pgas.PE) { body(t, pe, nodes) })
		})
	}
}

// All PEs draw the same steps, and keep a model of every node's copy of every object.
func TestPerNodeAgainstAModel(t *testing.T) {
	onPlacements(t, func(t *testing.T, pe *pgas.PE, nodes int) {
		random, ordinary := rand.New(rand.NewPCG(3, 3)), pgas.Make[int](pe, 1<<14)
		var arrays [3]pgas.Array[int]
		var models [len(arrays)][5][]int
		for step := range 24 {
			k, n := step%len(arrays), 1+random.IntN(1<<random.IntN(15))
			if step < len(arrays) || random.IntN(2) == 0 {
				if step >= len(arrays) {
					pgas.Free(pe, arrays[k].On(0))
				}
				align := 1 << random.IntN(24)
				arrays[k], models[k] = perNode[int](t, pe, n, pgas.Align(align)), [5][]int{}
				testkit.Equal(t, "misalignment", int(mem.Address(arrays[k].Local()))%align, 0)
			} else {
				var err error
				arrays[k], err = pgas.Realloc(pe, arrays[k], n)
				testkit.Must(t, err)
			}
			for node := range nodes {
				models[k][node] = append(models[k][node], make([]int, n)...)[:n:n]
			}
			for from := range pe.Size() {
				target, i := random.IntN(pe.Size()), random.IntN(n)
				models[k][target%nodes][i] += from + 1
				if from == pe.Rank() {
					atomics.Add(pgas.Deref(pe, arrays[k].On(target).At(i).Ref()), from+1)
				}
			}
			pe.Barrier()
			target := (pe.Rank() + step) % pe.Size()
			testkit.Equal(t, "a peer's copy", testkit.Elements(arrays[k].On(target)), models[k][target%nodes])
			for k := range min(step+1, len(arrays)) {
				testkit.Equal(t, "own copy", arrays[k].Local(), models[k][pe.Rank()%nodes])
			}
		}
		testkit.Equal(t, "an ordinary object", slices.Max(ordinary.Local()), 0)
	})
}

func TestPerNodeAtomicsMeetInOneWord(t *testing.T) {
	onPlacements(t, func(t *testing.T, pe *pgas.PE, _ int) {
		counter, rounds := perNode[int](t, pe, 1).At(0), testkit.Rounds(10000)
		for range rounds {
			for target := range pe.Size() {
				atomics.Add(counter.On(target), 1)
			}
		}
		want := rounds * pe.Size() * pe.Shared().Size()
		testkit.Equal(t, "count", wait.Until(counter, wait.GE, want), want)
	})
}

// Waits on an object also wake on a timer, which would hide a lost notification. So
// this looks at the futex word, on every PE of the target's node.
func TestPerNodeWritesWakeTheWholeNode(t *testing.T) {
	onPlacements(t, func(t *testing.T, pe *pgas.PE, nodes int) {
		flag := perNode[int](t, pe, 1).At(0)
		hasWaiters, futex := handle.Var[int](flag).Eventcount().Words()
		for round := range pe.Size() * pe.Size() {
			writer, target := round/pe.Size(), round%pe.Size()
			onTargetsNode := pe.Rank()%nodes == target%nodes
			seen := futex.Load()
			if onTargetsNode {
				hasWaiters.Store(1)
			}
			pe.Barrier()
			if pe.Rank() == writer {
				flag.On(target).Put(round + 1)
			}
			if onTargetsNode {
				wait.Poll(func() bool { return futex.Load() != seen })
				testkit.Equal(t, "flag", flag.Get(), round+1)
			}
			pe.Barrier()
		}
	})
}

func TestPerNodeIsChargedOnce(t *testing.T) {
	available, _ := host.System.Available()
	if available < 1<<30 || !testkit.Tuned {
		t.Skip("needs Linux, and 1 GiB of free memory")
	}
	testkit.OnNodes(t, 8, 1, func(t *testing.T, pe *pgas.PE) {
		size := collective.BroadcastValue(pe.World(), available/10*7, 0) // one fits and two do not, even if other programs come and go
		_, err := pgas.Alloc[byte](pe, size)
		testkit.Fails(t, err, pgas.ErrNoMemory, "8 PEs")
		table := perNode[byte](t, pe, size)
		_, err = pgas.Alloc[byte](pe, size, pgas.PerNode())
		testkit.Fails(t, err, pgas.ErrNoMemory, "per node", "1 node(s)")
		_, err = pgas.Alloc[byte](pe, size/8)
		testkit.Fails(t, err, pgas.ErrNoMemory)

		const touched = 16 << 20
		clear(table.Local()[size-touched:])
		pe.Barrier()
		pgas.Deref(pe, table.At(size-1-pe.Rank()).Ref()).Put(1)
		pe.Barrier()
		testkit.Equal(t, "the table's end", count(table.Local()[size-touched:], 1), pe.Size())
		testkit.Equal(t, "copies in memory", testkit.SharedMemory()/touched, 1)
		pgas.Free(pe, table)
		pe.Barrier()
		testkit.Equal(t, "copies in memory after Free", testkit.SharedMemory()/touched, 0)
	})
}

func TestPerNodeSharesTheNodesCaps(t *testing.T) {
	testkit.OnNodes(t, 5, 2, func(t *testing.T, pe *pgas.PE) { // the smaller node has 2 PEs
		pgas.Make[byte](pe, 400)
		_, err := pgas.Alloc[byte](pe, 1201, pgas.PerNode())
		testkit.Fails(t, err, pgas.ErrNoMemory, "has 1200 bytes", "cap")
		perNode[byte](t, pe, 1200)
		_, err = pgas.Alloc[byte](pe, 1)
		testkit.Fails(t, err, pgas.ErrNoMemory, "has 0 bytes free")
	}, pgas.HeapSize(1000))
}

func TestPerNodeMisuse(t *testing.T) {
	testkit.OnNodes(t, 2, 1, func(t *testing.T, pe *pgas.PE) {
		_, err := pgas.Alloc[int](pe, 1, []pgas.AllocOption{pgas.PerNode()}[pe.Rank():]...)
		testkit.Fails(t, err, pgas.ErrMismatch, "per node")
		_, err = pgas.Alloc[byte](pe, 1<<46, pgas.PerNode())
		testkit.Fails(t, err, pgas.ErrNoMemory)

		flags := perNode[uint64](t, pe, barrier.Words())
		testkit.Panics(t, func() { barrier.New(barrier.Auto, pe.Rank(), 2, flags.On) }, "PerNode")
		ref := flags.At(0).Ref()
		pgas.Free(pe, flags)
		testkit.Panics(t, func() { flags.At(0).Get() }, "freed")
		testkit.Panics(t, func() { pgas.Deref(pe, ref) }, "freed")
	})
}
