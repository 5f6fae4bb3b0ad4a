package wait

import "fmt"

// Ordered is the types that conditions compare. [UntilFunc] takes all others.
type Ordered interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 |
		~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr |
		~float32 | ~float64
}

// Cmp is a comparison, with the variable on its left. It works as Go's operator
// does, so NaN meets only NE.
type Cmp int

// The comparisons.
const (
	EQ Cmp = iota // ==
	NE            // !=
	LT            // <
	LE            // <=
	GT            // >
	GE            // >=
)

// String returns the operator.
func (c Cmp) String() string {
	if !c.valid() {
		return fmt.Sprintf("Cmp(%d)", int(c))
	}
	return [...]string{"==", "!=", "<", "<=", ">", ">="}[c]
}

func (c Cmp) valid() bool { return uint(c) <= uint(GE) }

func (c Cmp) check(call string) {
	if !c.valid() {
		panic(c.invalid(call))
	}
}

//go:noinline
func (c Cmp) invalid(call string) string {
	return fmt.Sprintf("%s: %v is none of EQ, NE, LT, LE, GT and GE", call, c)
}

func holds[T Ordered](value T, c Cmp, x T) bool {
	switch c {
	case EQ:
		return value == x
	case NE:
		return value != x
	case LT:
		return value < x
	case LE:
		return value <= x
	case GT:
		return value > x
	}
	return value >= x
}
