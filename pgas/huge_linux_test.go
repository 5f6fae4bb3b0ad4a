package pgas_test

import (
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/shm"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

// mappedHuge returns how many bytes of shared memory this process maps by huge pages.
func mappedHuge(t *testing.T) int {
	text, err := os.ReadFile("/proc/self/smaps_rollup")
	testkit.Must(t, err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`ShmemPmdMapped: *(\d+)`).FindSubmatch(text)[1]))
	testkit.Must(t, err)
	return kib << 10
}

func canHaveHugePages() bool {
	c := job.Current.Segments.StartCollapser(alloc.Block{Size: shm.HugeFrom}, false)
	if c != nil {
		c.Stop()
	}
	return c != nil
}

func TestFilledArrayMovesToHugePagesAndGoesBack(t *testing.T) {
	testkit.OnNodes(t, 2, 1, func(t *testing.T, pe *pgas.PE) {
		if !canHaveHugePages() {
			t.Skip("this system gives shared memory no huge pages")
		}
		defer testkit.Watchdog("the arrays stayed on small pages")()
		const size = shm.HugeFrom
		before, a, after := pgas.New[int](pe), pgas.Make[uint32](pe, size/4), pgas.New[int](pe)
		before.Put(1)
		after.Put(2)
		peer, page, rounds := a.On(1-pe.Rank()), shm.PageSize/4, uint32(0)
		for i := 0; i < a.Len(); i += page {
			a.Local()[i] = uint32(i)
		}
		for ; mappedHuge(t) <= size; rounds++ { // more than its own copy can account for
			for i := 0; i < a.Len(); i += page {
				atomics.Add(peer.At(i+1), 1)
				a.At(i).Get()
			}
			time.Sleep(time.Millisecond)
		}
		pe.Barrier()
		for i := 0; i < a.Len(); i += page {
			if own, added := a.At(i).Get(), peer.At(i+1).Get(); own != uint32(i) || added != rounds {
				t.Fatalf("elements %d and %d are %d and %d after %d rounds", i, i+1, own, added, rounds)
			}
		}
		pgas.Free(pe, a)
		pagesAtMost(t, pe, "once freed", 2)
		testkit.Equal(t, "the objects on each side", before.Get()+after.Get(), 3)
	})
}

func TestArrayFreedWhileItMovesGoesBack(t *testing.T) {
	testkit.OnNodes(t, 2, 1, func(t *testing.T, pe *pgas.PE) {
		for _, opts := range [][]pgas.AllocOption{nil, {pgas.PerNode()}} {
			a, err := pgas.Alloc[byte](pe, shm.HugeFrom, opts...)
			testkit.Must(t, err)
			clear(a.Local()[:shm.HugeFrom/4])
			pgas.Free(pe, a)
			pagesAtMost(t, pe, "once freed", 0)
		}
	})
}

func TestNothingChangesWithoutHugePages(t *testing.T) {
	testkit.OnNodes(t, 2, 1, func(t *testing.T, pe *pgas.PE) {
		testkit.Must(t, unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0))
		testkit.Equal(t, "huge pages are possible", canHaveHugePages(), false)
		const filled = shm.HugeFrom / 4
		a := pgas.Make[byte](pe, shm.HugeFrom)
		clear(a.Local()[:filled])
		pagesAtMost(t, pe, "partly filled", filled/shm.PageSize)
		testkit.Equal(t, "bytes on huge pages", mappedHuge(t), 0)
	})
}
