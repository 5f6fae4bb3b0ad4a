package dist

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestDivisor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100000 {
		d := max(random.Int()>>random.IntN(63), 1)
		multiple := random.Int() >> random.IntN(63) / d * d
		for _, x := range []int{0, d - 1, multiple, max(multiple-1, 0), math.MaxInt} {
			if got := newDivisor(d).divide(x); got != x/d {
				t.Fatalf("%d / %d gives %d", x, d, got)
			}
		}
	}
}
