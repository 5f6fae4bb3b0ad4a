package dist

import "math/bits"

// divisor divides by multiplying, which pays in a loop that keeps it in registers.
// By the round-up method of Granlund and Montgomery, x/d is x·⌈2^(63+s)/d⌉ / 2^(63+s)
// for every x below 2⁶³, where s is ⌈log₂ d⌉.
type divisor struct {
	factor uint64
	shift  uint
}

func newDivisor(d int) divisor {
	shift := uint(bits.Len(uint(d - 1)))
	high, low := bits.Mul64(1<<63, 1<<shift)
	factor, remainder := bits.Div64(high, low, uint64(d))
	return divisor{factor + min(remainder, 1), shift}
}

func (d divisor) divide(x int) int {
	high, _ := bits.Mul64(d.factor, uint64(x)<<1)
	return int(high >> (d.shift & 63))
}
