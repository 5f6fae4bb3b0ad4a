package pgas_test

import (
	"slices"
	"testing"

	"github.com/goshmem/goshmem/internal/heap"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/shm"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

// pagesAtMost stops the test if the heaps take up more than so many pages for each PE.
func pagesAtMost(t *testing.T, pe *pgas.PE, what string, most int) {
	t.Helper()
	pe.Barrier()
	if pages := job.Current.ResidentInHeaps() / shm.PageSize / pe.Size(); shm.CanPunch && pages > most {
		t.Fatalf("%s: %d pages in use on each PE, want at most %d", what, pages, most)
	}
	pe.Barrier()
}

func TestFreeingTakesNoMemoryAndKeepsNone(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		for _, touched := range []bool{false, true} {
			spares := 0
			if touched {
				spares = heap.MaxSpare / shm.PageSize
			}
			for _, size := range []int{100, 3000, 60 << 10, 70<<10 + 1} {
				var objects [2][]pgas.Array[byte] // they alternate, and so share pages
				ones := slices.Repeat([]byte{1}, size)
				for i := range 200 {
					a := pgas.Make[byte](pe, size)
					objects[i%2] = append(objects[i%2], a)
					if touched {
						testkit.Equal(t, "zeros in a new object", count(a.Local(), 0), size)
						a.Put(ones)
					}
				}
				for _, a := range objects[0] {
					pgas.Free(pe, a)
				}
				pe.Barrier()
				if !touched {
					pagesAtMost(t, pe, "with half freed", spares)
				}
				for _, a := range objects[1] {
					if touched {
						testkit.Equal(t, "bytes kept beside freed objects", count(a.Local(), 1), size)
					}
					pgas.Free(pe, a)
				}
				pagesAtMost(t, pe, "with all freed", spares)
			}
		}
	})
}

func TestReallocLeavesUntouchedPagesAlone(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		const size = 8 << 20
		pgas.New[int](pe) // so that the array starts within a page
		a, marks := pgas.Make[byte](pe, size), []int{0, 64<<10 - 1, 64 << 10, size / 2, size - 1}
		for _, i := range marks {
			a.At(i).Put(7)
		}
		a, err := pgas.Realloc(pe, a, 2*size)
		testkit.Must(t, err)
		pagesAtMost(t, pe, "after Realloc", 2*len(marks))
		for _, i := range marks {
			testkit.Equal(t, "a mark", a.At(i).Get(), 7)
		}
		testkit.Equal(t, "zeros", count(a.Local(), 0), 2*size-len(marks))
	})
}

func TestBudgetDoesNotTakeLibraryBuffersForObjects(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		block, err := job.Current.Arena.Alloc(1 << 20)
		testkit.Must(t, err)
		clear(job.Current.Bytes(block.Offset, block.Size))
		pagesAtMost(t, pe, "with only the arena in use", 0)
	})
}
