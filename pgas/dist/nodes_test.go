package dist_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
)

// The other tests cross nodes only if PGAS_SIMULATE is set.
func TestContainersAcrossNodes(t *testing.T) {
	testkit.OnNodes(t, 3, 2, func(t *testing.T, pe *pgas.PE) {
		random := rand.New(rand.NewPCG(1, 1))
		a, model := dist.NewArray[int](pe, 50, dist.Cyclic(4)), make([]int, 50)
		for step := range 4 {
			change(random, a, model, step, step%pe.Size() == pe.Rank())
			pe.Barrier()
			compareReads(t, random, a, model)
			pe.Barrier()
		}
		compareWithGoMap(t, pe, 5000, nil, func(r *rand.Rand, from int) ([2]int, string) {
			return [2]int{from, r.IntN(500)}, fmt.Sprint(r.Int())
		})
	})
}

func TestGatherOfEverySize(t *testing.T) {
	testkit.OnNodes(t, 3, 2, func(t *testing.T, pe *pgas.PE) {
		gatherAll(t, pe, 30000, func(i int) byte { return byte(i) })
		gatherAll(t, pe, 300, func(i int) [128]int { return [128]int{127: i} })
		gatherAll(t, pe, 30, func(i int) [129]int { return [129]int{128: i} })
		if testkit.Long {
			gatherAll(t, pe, 30000, func(i int) [3]int32 { return [3]int32{2: int32(i)} })
			gatherAll(t, pe, 30, func(int) struct{} { return struct{}{} })
		}
	})
}

func gatherAll[T any](t *testing.T, pe *pgas.PE, n int, element func(i int) T) {
	a, indices := dist.NewArray[T](pe, n), rand.New(rand.NewPCG(1, 1)).Perm(n)
	for i, x := range a.Owned() {
		*x = element(i)
	}
	pe.Barrier()
	got, want := make([]T, n), make([]T, n)
	for k, i := range indices {
		want[k] = element(i)
	}
	a.Gather(got, indices)
	testkit.Equal(t, "elements", got, want)
}

func TestGatherTravelsInBatches(t *testing.T) {
	testkit.OnNodes(t, 2, 2, func(t *testing.T, pe *pgas.PE) {
		const n = 10000
		a, indices := dist.NewArray[int](pe, n), rand.New(rand.NewPCG(1, 1)).Perm(n)
		for i, x := range a.Owned() {
			*x = i
		}
		pe.Barrier()
		got, before := make([]int, n), job.Current.RMA.Traffic().Packets
		a.Gather(got, indices)
		testkit.Equal(t, "elements", got, indices)
		if packets := job.Current.RMA.Traffic().Packets - before; packets > n/20 {
			t.Fatalf("%d elements took %d packets", n, packets)
		}
	})
}
