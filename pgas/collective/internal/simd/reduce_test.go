package simd

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/goshmem/goshmem/internal/mem"
)

type number interface {
	int32 | uint32 | int64 | uint64 | float32 | float64
}

// awkward has the edges of every type: as floats NaN, infinities and both zeros.
var awkward = []uint64{
	0, 1, 1 << 31, 1 << 63, 1<<63 | 1<<31, 1<<63 - 1, math.MaxUint64, math.Float64bits(math.NaN()),
	math.Float64bits(math.Inf(1)), math.Float64bits(math.Inf(-1)), 0x7f800000ff800000, 0x7fc000007fffffff,
}

func operands(random *rand.Rand, misalignment, size int) []byte {
	words := make([]uint64, (misalignment+size)/8+1)
	for i := range words {
		if words[i] = random.Uint64(); random.IntN(2) == 0 {
			words[i] = awkward[random.IntN(len(awkward))]
		}
	}
	return mem.Bytes(words)[misalignment:][:size]
}

func check[T number](t *testing.T, set *loopSet, op Op, plain func(a, b T) T) {
	t.Helper()
	random, kind, size := rand.New(rand.NewPCG(1, 2)), reflect.TypeFor[T]().Kind(), mem.Size[T]()
	if set[op][bits] == nil && set[op][laneOf(kind)] == nil {
		return
	}
	try := func(length, misalignment int) {
		a, b := operands(random, misalignment, length), operands(random, random.IntN(16)*size, length)
		x, y := mem.Slice[T](bytes.Clone(a)), mem.Slice[T](bytes.Clone(b))
		dst := [][]byte{a, b, operands(random, random.IntN(16)*size, length)}[random.IntN(3)]
		before := bytes.Clone(dst)
		done := set.apply(op, kind, dst, a, b)
		if done != length/Stride*Stride || !bytes.Equal(dst[done:], before[done:]) {
			t.Fatalf("op %d on %d bytes of %v: did %d, or wrote past them", op, length, kind, done)
		}
		for i, got := range mem.Slice[T](dst[:done]) {
			want := plain(x[i], y[i])
			if bothNaN := math.IsNaN(float64(got)) && math.IsNaN(float64(want)); !bothNaN && !bytes.Equal(mem.Bytes(mem.One(&got)), mem.Bytes(mem.One(&want))) {
				t.Fatalf("op %d on %v %v and %v gives %v, want %v", op, kind, x[i], y[i], got, want)
			}
		}
	}
	for length := 0; length <= 3*Stride+size; length += size {
		for misalignment := 0; misalignment < 64; misalignment += size {
			try(length, misalignment)
		}
	}
	try(longestCall+2*Stride+size, size)
}

func checkArithmetic[T number](t *testing.T, set *loopSet) {
	check(t, set, Sum, func(a, b T) T { return a + b })
	check(t, set, Min, func(a, b T) T { return min(a, b) })
	check(t, set, Max, func(a, b T) T { return max(a, b) })
}

func TestLoopsMatchPlainGo(t *testing.T) {
	sets := supported()
	if len(sets) == 0 {
		t.Skip("this build has no vector loops")
	}
	t.Logf("%d instruction set(s)", len(sets))
	for i := range sets {
		set := &sets[i]
		checkArithmetic[int32](t, set)
		checkArithmetic[uint32](t, set)
		checkArithmetic[int64](t, set)
		checkArithmetic[uint64](t, set)
		checkArithmetic[float32](t, set)
		checkArithmetic[float64](t, set)
		check(t, set, And, func(a, b uint32) uint32 { return a & b })
		check(t, set, Or, func(a, b uint32) uint32 { return a | b })
		check(t, set, Xor, func(a, b uint64) uint64 { return a ^ b })
	}
}
