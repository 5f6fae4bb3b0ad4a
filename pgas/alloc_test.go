package pgas_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pgastest"
	"github.com/goshmem/goshmem/symheap"
)

func TestObjectsAreZeroedAlignedAndApart(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		random := rand.New(rand.NewPCG(1, 2))
		_, next := testkit.Neighbours(pe)
		live := map[byte]pgas.Array[byte]{}
		for range testkit.Rounds(400) {
			mark := byte(1 + random.IntN(12))
			if old, ok := live[mark]; ok {
				direct := testkit.Elements(old.On(next))
				testkit.Equal(t, "bytes that kept their mark", count(direct, mark), old.Len())
				pgas.Free(pe, old.On(next))
			}
			align := 1 << random.IntN(24)
			a, err := pgas.Alloc[byte](pe, random.IntN(2)*random.IntN(1<<random.IntN(19)), pgas.Align(align))
			testkit.Must(t, err)
			direct := testkit.Elements(a.On(next))
			testkit.Equal(t, "zero bytes", count(direct, 0), a.Len())
			near, _ := a.On(testkit.NextOnNode(pe)).Direct()
			testkit.Equal(t, "misalignment", int(mem.Address(near))%max(align, 64), 0)
			a.On(next).Put(slices.Repeat([]byte{mark}, a.Len()))
			pe.Quiet()
			live[mark] = a
		}
	})
}

func count(data []byte, b byte) int { return bytes.Count(data, []byte{b}) }

func TestLargeObjectsCostOnlyWhatIsTouched(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		available, _ := host.System.Available() // which changes, so all go by PE 0's
		if collective.BroadcastValue(pe.World(), available, 0) < 12<<30 || !testkit.Tuned {
			t.Skip("needs Linux, and 12 GiB of free memory to be promised")
		}
		first, beyond := pgas.Make[byte](pe, 4<<30+1), pgas.Make[int](pe, 1<<27)
		first.On(1 - pe.Rank()).At(4 << 30).Put(7)
		pgas.Deref(pe, beyond.On(1-pe.Rank()).At(1<<27-1).Ref()).Put(8)
		pe.Barrier()
		testkit.Equal(t, "values past 4 GiB", [2]int{int(first.At(4 << 30).Get()), beyond.Local()[1<<27-1]}, [2]int{7, 8})
		testkit.Equal(t, "under 16 MiB in use", testkit.SharedMemory() < 16<<20, true)
		pe.Barrier()

		clear(first.Local()[:32<<20])
		pe.Barrier()
		testkit.Equal(t, "32 MiB a PE in use", testkit.SharedMemory() >= pe.Shared().Size()*32<<20, true)
		pgas.Free(pe, first)
		pe.Barrier()
		testkit.Equal(t, "given back", testkit.SharedMemory() < 16<<20, true)
	})
}

func TestMismatchIsAnErrorOnAll(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		odd := pe.Rank() == pe.Size()-1
		_, err := pgas.Alloc[int](pe, map[bool]int{false: 10, true: 11}[odd])
		testkit.Fails(t, err, pgas.ErrMismatch, "PE 0", "Array[int] of 10", "Array[int] of 11")
		if odd {
			_, err = pgas.Alloc[float64](pe, 1)
		} else {
			_, err = pgas.Alloc[int64](pe, 1)
		}
		testkit.Fails(t, err, pgas.ErrMismatch, "int64", "float64")
		_, err = pgas.Alloc[int](pe, 1, pgas.Align(map[bool]int{false: 256, true: 512}[odd]))
		testkit.Fails(t, err, pgas.ErrMismatch, "256", "512")

		objects := map[bool]pgas.Var[int]{}
		objects[false], objects[true] = pgas.New[int](pe), pgas.New[int](pe)
		pgas.Free(pe, objects[odd])
		_, err = pgas.Alloc[int](pe, 1)
		testkit.Fails(t, err, pgas.ErrMismatch, "freed different")
		pgas.Free(pe, objects[!odd])
		_, err = pgas.Alloc[int](pe, 1)
		testkit.Must(t, err)
	}, 2, 3, 8)
}

func TestImpossibleSizesAreErrorsOnAll(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		_, err := pgas.Alloc[byte](pe, 1<<46)
		testkit.Fails(t, err, pgas.ErrNoMemory, "70368744177664 bytes", "free", "free something")
		_, err = pgas.Alloc[[1024]byte](pe, math.MaxInt)
		testkit.Fails(t, err, pgas.ErrNoMemory)

		pgas.New[int](pe).Put(1)
		if !testkit.Tuned {
			return // there, clearing the heap would read all that follows
		}

		// Untouched objects count too, so together they cannot outgrow memory.
		for range 3 {
			_, err = pgas.Alloc[byte](pe, host.TotalMemory()/pe.Size()/3+1)
		}
		testkit.Fails(t, err, pgas.ErrNoMemory, "memory")
	}, 1, 3)
}

func TestHeapCap(t *testing.T) {
	full := func(size int) func(*testing.T, *pgas.PE) {
		return func(t *testing.T, pe *pgas.PE) {
			pgas.NewLock(pe)
			a, b := pgas.Make[byte](pe, size-1), pgas.New[byte](pe)
			_, err := pgas.Alloc[byte](pe, 1)
			testkit.Fails(t, err, pgas.ErrNoMemory, "needs 1 bytes", "has 0 bytes free", "SHMEM_SYMMETRIC_SIZE")
			pgas.Make[byte](pe, 0)
			pgas.Free(pe, a)
			pgas.Free(pe, b)
			pgas.Make[byte](pe, size)
		}
	}
	pgastest.Run(t, 2, full(1000), pgas.HeapSize(1000))
	t.Setenv("SHMEM_SYMMETRIC_SIZE", "3.1M")
	pgastest.Run(t, 2, full(3250586), pgas.HeapSize(1000))
}

func TestFreeNeverBlocksAndSparesPeers(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		v := pgas.New[int](pe)
		v.Put(5)
		for round := range pe.Size() { // barriers pass while only some have freed
			pe.Barrier()
			runtime.GC()
			if round <= pe.Rank() {
				testkit.Equal(t, "PE 0's copy", v.On(0).Get(), 5)
			}
			if round == pe.Rank() {
				pgas.Free(pe, v)
			}
		}
		testkit.Equal(t, "recycled", pgas.New[int](pe).On(0).Get(), 0)
	})
}

func TestRealloc(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		previous, next := testkit.Neighbours(pe)
		old, err := pgas.Alloc[int](pe, 3, pgas.Align(4096))
		testkit.Must(t, err)
		old.On(next).Put([]int{pe.Rank(), 2, 3})
		same, err := pgas.Realloc(pe, old, 1<<50)
		testkit.Fails(t, err, pgas.ErrNoMemory)
		testkit.Equal(t, "after a failure", same.Local(), []int{previous, 2, 3})

		short, err := pgas.Realloc(pe, old.On(next), 2)
		testkit.Must(t, err)
		long, err := pgas.Realloc(pe, short, 4)
		testkit.Must(t, err)
		direct := testkit.Elements(long.On(next))
		testkit.Equal(t, "the neighbour's", direct, []int{pe.Rank(), 2, 0, 0})
		testkit.Equal(t, "misalignment", mem.Address(long.Local())%4096, 0)
		testkit.Panics(t, func() { old.Local() }, "freed")
	})
}

func TestAllocationMisuse(t *testing.T) {
	type named struct {
		ID   int
		Tags [2]string
	}
	pgastest.Run(t, 1, func(t *testing.T, pe *pgas.PE) {
		a, v := pgas.Make[[1]int](pe, 1), pgas.New[[1]int](pe)
		testkit.Panics(t, func() { pgas.New[named](pe) }, "pgas: New", "Tags[i] is of kind string")
		testkit.Panics(t, func() { pgas.Make[*int](pe, 1) }, "pgas: Make", "pointer")
		testkit.Panics(t, func() { pgas.Make[int](pe, -1) }, "negative length -1")
		for _, align := range []int{0, 3, 16 << 20} {
			testkit.Panics(t, func() { pgas.Align(align) }, "power of two")
		}
		testkit.Panics(t, func() { pgas.HeapSize(-1) }, "HeapSize(-1)")
		testkit.Panics(t, func() { pgas.Free(pe, a.At(0)) }, "Free", "part")
		testkit.Panics(t, func() { pgas.Free(pe, a.Slice(0, 0)) }, "part")
		testkit.Panics(t, func() { pgas.Free(pe, symheap.Field(v, func(p *[1]int) *int { return &p[0] })) }, "part")
		testkit.Panics(t, func() { _, _ = pgas.Realloc(pe, a.Slice(1, 1), 2) }, "Realloc", "part")
		testkit.Panics(t, func() { pgas.Free(pe, pgas.Var[int]{}) }, "zero handle")
		pgas.Free(pe, a)
		testkit.Panics(t, func() { pgas.Free(pe, a) }, "Free", "freed")
	})
}
