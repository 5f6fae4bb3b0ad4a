package dist_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

// All PEs draw the same operations and apply them to a slice. One of them applies
// each to the array.
func TestArrayAgainstASlice(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		random := rand.New(rand.NewPCG(1, 1))
		for _, n := range []int{0, 1, 2, 7, 64, 203} {
			for _, block := range []int{0, 1, 3, 16, math.MaxInt} {
				var opts []dist.ArrayOption
				if block == 0 {
					block = max((n+pe.Size()-1)/pe.Size(), 1)
				} else {
					opts = append(opts, dist.Cyclic(block))
				}
				a, model := dist.NewArray[int](pe, n, opts...), make([]int, n)
				for step := range 4 {
					change(random, a, model, step, step%pe.Size() == pe.Rank())
					pe.Barrier()
					compareReads(t, random, a, model)
					compareOwned(t, pe, a, model, block)
					pe.Barrier()
				}
				a.Free()
			}
		}
	})
}

func randomRange(random *rand.Rand, n int) (start, end int) {
	start = random.IntN(n + 1)
	return start, start + random.IntN(n-start+1)
}

func change(random *rand.Rand, a *dist.Array[int], model []int, step int, mine bool) {
	start, end := randomRange(random, len(model))
	values, indices := random.Perm(1000)[:end-start], random.Perm(len(model))[:end-start]
	var apply func()
	switch step % 4 {
	case 0:
		copy(model[start:], values)
		apply = func() { a.Put(values, start) }
	case 1:
		for k, i := range indices {
			model[i] = values[k]
		}
		apply = func() { a.Scatter(values, indices) }
	case 2:
		for k := range indices {
			indices[k] /= 3 // so that some repeat
			model[indices[k]] += values[k]
		}
		apply = func() { dist.ScatterAdd(a, values, indices) }
	case 3:
		for _, i := range indices {
			model[i] ^= 5
		}
		apply = func() {
			for _, i := range indices {
				atomics.Xor(a.At(i), 5)
			}
		}
	}
	if mine {
		apply()
	}
}

func compareReads(t *testing.T, random *rand.Rand, a *dist.Array[int], model []int) {
	testkit.Equal(t, "Len", a.Len(), len(model))
	start, end := randomRange(random, len(model))
	got := make([]int, end-start)
	a.Get(got, start)
	testkit.Equal(t, "Get", got, model[start:end])

	indices := random.Perm(len(model))[:len(got)]
	a.Gather(got, indices)
	for k, i := range indices {
		if at := a.At(i).Get(); got[k] != model[i] || at != model[i] {
			t.Fatalf("element %d is %d by Gather and %d by At, want %d", i, got[k], at, model[i])
		}
	}
}

func compareOwned(t *testing.T, pe *pgas.PE, a *dist.Array[int], model []int, block int) {
	var want, got [][2]int
	local := []int{}
	for i, x := range model {
		if owner := i / block % pe.Size(); a.Owner(i) != owner {
			t.Fatalf("Owner(%d) is %d, want %d", i, a.Owner(i), owner)
		} else if owner == pe.Rank() {
			want, local = append(want, [2]int{i, x}), append(local, x)
		}
	}
	for i, x := range a.Owned() {
		got = append(got, [2]int{i, *x})
	}
	testkit.Equal(t, "Owned", got, want)
	testkit.Equal(t, "Local", a.Local(), local)
}

func TestScatterAddIsAtomic(t *testing.T) {
	pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) {
		each := testkit.Rounds(100000)
		a, ones, indices := dist.NewArray[float64](pe, 2), make([]float64, 2*each), make([]int, 2*each)
		for k := range ones {
			ones[k], indices[k] = 1, k%2
		}
		dist.ScatterAdd(a, ones, indices)
		pe.Barrier()
		a.Get(ones[:2], 0)
		testkit.Equal(t, "sums", ones[:2], []float64{float64(3 * each), float64(3 * each)})
	})
}

func TestArrayMisusePanicsBeforeWriting(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		a, buf := dist.NewArray[int](pe, 5), []int{7, 7}
		testkit.Panics(t, func() { dist.NewArray[int](pe, -1) }, "NewArray", "-1")
		testkit.Panics(t, func() { dist.NewArray[string](pe, 1) }, "NewArray", "string")
		testkit.Panics(t, func() { dist.Cyclic(0) }, "Cyclic(0)")
		testkit.Panics(t, func() { a.At(5) }, "At(5)", "array of 5") // the last PE has room for it
		testkit.Panics(t, func() { a.Owner(-1) }, "Owner(-1)")
		testkit.Panics(t, func() { a.Put(buf, 4) }, "Put", "2 elements from index 4", "array of 5")
		testkit.Panics(t, func() { a.Get(buf, math.MaxInt) }, "Get")
		testkit.Panics(t, func() { a.Gather(buf, []int{0, -1}) }, "Gather", "indices[1] is -1")
		testkit.Panics(t, func() { a.Scatter(buf, []int{0, 5}) }, "Scatter", "indices[1] is 5")
		testkit.Panics(t, func() { dist.ScatterAdd(a, buf, []int{0}) }, "ScatterAdd", "2 values for 1 indices")
		pe.Barrier()
		testkit.Equal(t, "buffer", buf, []int{7, 7})
		testkit.Equal(t, "elements", a.Local(), make([]int, 3-pe.Rank()))

		indices := []int{0, 4}
		testkit.NoAllocs(t, "access", func() {
			a.Gather(buf, indices)
			a.Get(buf, 2)
			a.At(1).Get()
		})
		a.Free()
		testkit.Panics(t, func() { a.At(0).Get() }, "freed")
		testkit.Panics(t, func() { a.Gather(buf, indices) }, "freed")
	})
}
