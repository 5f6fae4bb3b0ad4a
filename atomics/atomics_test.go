package atomics_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

func arithmetic[T atomics.Number](t *testing.T, pe *pgas.PE) {
	_, next := testkit.Neighbours(pe)
	a := pgas.Make[T](pe, 3).On(next)
	v := a.At(1)
	atomics.Store(v, 5)
	pe.Quiet()
	got := []T{atomics.Swap(v, 7), atomics.FetchAdd(v, 3), atomics.FetchMin(v, 20), atomics.FetchMin(v, 4), atomics.FetchMax(v, 2), atomics.FetchMax(v, 9)}
	missed, no := atomics.CompareSwap(v, 1, 2)
	hit, yes := atomics.CompareSwap(v, 9, 11)
	for _, op := range []func(){func() { atomics.Add(v, 4) }, func() { atomics.Min(v, 13) }, func() { atomics.Max(v, 14) }} {
		op()
		pe.Quiet()
		got = append(got, atomics.Load(v))
	}
	testkit.Equal(t, "results", append(got, missed, hit, a.At(0).Get(), a.At(2).Get()), []T{5, 7, 10, 10, 4, 4, 15, 13, 14, 9, 9, 0, 0})
	testkit.Equal(t, "swapped", [2]bool{no, yes}, [2]bool{false, true})
}

func integers[T atomics.Integer](t *testing.T, pe *pgas.PE) {
	arithmetic[T](t, pe)
	a := pgas.Make[T](pe, 2)
	v, all := a.At(0), ^T(0)
	got := []T{atomics.FetchOr(v, 0b1100), atomics.FetchAnd(v, 0b0110), atomics.FetchXor(v, all)}
	atomics.And(v, 0b1111)
	atomics.Or(v, 0b10000)
	atomics.Xor(v, 0b1)
	atomics.XorBatch([]atomics.Update[T]{{v, 0b100000}, {v, 0b10}})
	got = append(got, atomics.Swap(v, all), atomics.FetchAdd(v, 1), atomics.Load(v), a.At(1).Get())
	testkit.Equal(t, "results", got, []T{0, 0b1100, 0b0100, 0b111000, all, 0, 0})
	atomics.Min(v, all)
	testkit.Equal(t, "min in the type's signedness", v.Get(), min(all, 0))
}

func TestEveryOperationOnEveryType(t *testing.T) {
	type celsius float32
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		integers[int32](t, pe)
		integers[int64](t, pe)
		integers[uint32](t, pe)
		integers[uint64](t, pe)
		arithmetic[celsius](t, pe)
		arithmetic[float64](t, pe)
		if testkit.Long { // these differ from the above only in name
			integers[int](t, pe)
			integers[uint](t, pe)
			integers[uintptr](t, pe)
		}
	}, 1, 2)
}

func TestFloatEdgesAndMisuse(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		v, minusZero := pgas.New[float64](pe), math.Copysign(0, -1)
		_, zerosMatch := atomics.CompareSwap(v, minusZero, 1)
		atomics.Min(v, minusZero)
		tookSign := math.Signbit(atomics.FetchMax(v, math.NaN()))
		_, nansMatch := atomics.CompareSwap(v, v.Get(), 2)
		testkit.Equal(t, "edges", []bool{zerosMatch, tookSign, nansMatch}, []bool{false, true, true})

		word := pgas.New[int](pe)
		pgas.Free(pe, v)
		testkit.Panics(t, func() { atomics.Add(v, 1) }, "atomics: Add", "freed")
		testkit.Panics(t, func() { atomics.XorBatch([]atomics.Update[int]{{word, 1}, {}}) }, "XorBatch", "zero handle")
		testkit.Equal(t, "word after a refused batch", word.Get(), 0)
	}, 1)
}

func TestNoUpdateIsLost(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		rounds := testkit.Rounds(200000)
		count, sum, bits := pgas.New[int32](pe).On(0), pgas.New[float64](pe).On(0), pgas.New[uint64](pe).On(0)
		own := uint64(1) << pe.Rank()
		for range rounds {
			atomics.Add(count, 1)
			atomics.Add(sum, 0.5)
			atomics.Xor(bits, own)
			pe.Quiet()
			if atomics.FetchAnd(bits, ^own)&own == 0 {
				t.Fatal("another PE undid our bit")
			}
		}
		pe.Barrier()
		testkit.Equal(t, "totals", [2]float64{float64(count.Get()), 2 * sum.Get()}, [2]float64{float64(rounds * pe.Size()), float64(rounds * pe.Size())})
	}, 2, 3, 8)
}

type call struct{ kind, x, y, result, start, end int64 }

// apply returns the value that a call leaves behind.
func (c call) apply(old int64) int64 {
	swapped := old
	if old == c.x {
		swapped = c.y
	}
	return [...]int64{old, c.x, old + c.x, old ^ c.x, min(old, c.x), swapped}[c.kind]
}

func TestHistoryIsLinearizable(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		v, ticks := pgas.New[int64](pe).On(0), pgas.New[int64](pe).On(0)
		random := rand.New(rand.NewPCG(1, uint64(pe.Rank())))
		history := make([]call, testkit.Rounds(3000))
		for i := range history {
			c := call{kind: random.Int64N(6), x: random.Int64N(4), y: random.Int64N(4), start: atomics.FetchAdd(ticks, 1)}
			switch c.kind {
			case 0:
				c.result = atomics.Load(v)
			case 1:
				c.result = atomics.Swap(v, c.x)
			case 2:
				c.result = atomics.FetchAdd(v, c.x)
			case 3:
				c.result = atomics.FetchXor(v, c.x)
			case 4:
				c.result = atomics.FetchMin(v, c.x)
			case 5:
				c.result, _ = atomics.CompareSwap(v, c.x, c.y)
			}
			c.end = atomics.FetchAdd(ticks, 1)
			if history[i] = c; i%20 == 0 {
				pe.Barrier() // keeps the PEs at it together
			}
		}
		var operations []porcupine.Operation
		for _, c := range collective.Collect(pe.World(), nil, history) {
			operations = append(operations, porcupine.Operation{Input: c, Call: c.start, Return: c.end})
		}
		register := porcupine.Model{
			Init: func() any { return int64(0) },
			Step: func(state, input, _ any) (bool, any) {
				return input.(call).result == state.(int64), input.(call).apply(state.(int64))
			},
		}
		if pe.Rank() == 0 && !porcupine.CheckOperations(register, operations) {
			t.Fatal("no order of the calls explains their results")
		}
	}, 2, 3)
}
