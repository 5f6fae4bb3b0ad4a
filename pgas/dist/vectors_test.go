package dist_test

import (
	"math/rand/v2"
	"testing"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/wait"
)

func TestScatterOfEverySize(t *testing.T) {
	testkit.OnNodes(t, 3, 2, func(t *testing.T, pe *pgas.PE) {
		scatterAll(t, pe, 70001, func(i int) int { return i })
		scatterAll(t, pe, 70001, func(i int) [3]byte { return [3]byte{2: byte(i)} }, dist.Cyclic(7))
		scatterAll(t, pe, 700, func(i int) [128]int { return [128]int{127: i} }, dist.Cyclic(1))
	})
}

func scatterAll[T any](t *testing.T, pe *pgas.PE, n int, element func(i int) T, opts ...dist.ArrayOption) {
	a, indices := dist.NewArray[T](pe, n, opts...), rand.New(rand.NewPCG(1, 1)).Perm(n)
	src, got := make([]T, n), make([]T, n)
	for k, i := range indices {
		src[k] = element(i)
	}
	if pe.Rank() == 0 {
		a.Scatter(src, indices)
	}
	pe.Barrier()
	var want []T
	for i := range a.Owned() {
		want = append(want, element(i))
	}
	testkit.Equal(t, "own elements", a.Local(), want)
	a.Gather(got, indices)
	testkit.Equal(t, "gathered elements", got, src)
}

func TestScatterAddIsAtomicForEveryType(t *testing.T) {
	testkit.OnNodes(t, 3, 2, func(t *testing.T, pe *pgas.PE) {
		addAll[int](t, pe, -3)
		addAll[int32](t, pe, -3)
		addAll[uint32](t, pe, 3)
		addAll[float32](t, pe, 0.5)
		addAll[float64](t, pe, -0.25)
	})
}

func addAll[T atomics.Number](t *testing.T, pe *pgas.PE, x T) {
	const n, repeats = 6, 6000
	a, src, indices := dist.NewArray[T](pe, n), make([]T, n*repeats), make([]int, n*repeats)
	for k := range indices {
		src[k], indices[k] = x, k%n
	}
	before := job.Current.RMA.Traffic().Bytes
	dist.ScatterAdd(a, src, indices)
	pe.Barrier()
	sum := x * T(repeats*pe.Size())
	testkit.Equal(t, "the sums", a.Local(), []T{sum, sum})
	if sent := job.Current.RMA.Traffic().Bytes - before; sent > 16*len(indices) {
		t.Errorf("%d additions took %d bytes", len(indices), sent)
	}
}

func TestScatterEndsAWait(t *testing.T) {
	testkit.OnNodes(t, 3, 2, func(_ *testing.T, pe *pgas.PE) {
		a := dist.NewArray[int](pe, pe.Size())
		if pe.Rank() == 0 {
			a.Scatter([]int{1, 1, 1}, []int{0, 1, 2})
		}
		wait.Until(a.At(pe.Rank()), wait.EQ, 1)
	})
}
