package simd

import "reflect"

// Op is an element-wise operator.
type Op int

// The operators.
const (
	Sum Op = iota
	Min
	Max
	And
	Or
	Xor
	ops
)

// lane is the element type of a vector.
type lane int

const (
	bits lane = iota
	i32
	u32
	i64
	u64
	f32
	f64
	lanes
)

// A loop computes n bytes of dst from a and b, for a positive multiple of Stride.
// It reads each vector before it writes it, so dst may be a or b.
type loop func(dst, a, b *byte, n int)

// loopSet is one instruction set's loops. It may have gaps.
type loopSet [ops][lanes]loop

const (
	// Stride is how many bytes a loop handles at a time.
	Stride = 128

	// The runtime cannot preempt assembly, so a call does some tens of
	// microseconds of work at most.
	longestCall = 256 << 10
)

var best = append(supported(), loopSet{})[0]

// Apply computes dst = a op b for as many leading bytes as a vector loop can, and
// returns how many that was. The slices are of equal length.
func Apply(op Op, element reflect.Kind, dst, a, b []byte) (done int) {
	return best.apply(op, element, dst, a, b)
}

func (s *loopSet) apply(op Op, element reflect.Kind, dst, a, b []byte) (done int) {
	run := s[op][bits]
	if run == nil {
		run = s[op][laneOf(element)]
	}
	for end := len(dst) &^ (Stride - 1); run != nil && done < end; {
		n := min(end-done, longestCall)
		preemptibly(run, dst[done:][:n], a[done:][:n], b[done:][:n])
		done += n
	}
	return done
}

// preemptibly has a function's prologue, where the goroutine can be stopped.
//
//go:noinline
func preemptibly(run loop, dst, a, b []byte) { run(&dst[0], &a[0], &b[0], len(dst)) }

func laneOf(element reflect.Kind) lane {
	switch element {
	case reflect.Int32:
		return i32
	case reflect.Uint32:
		return u32
	case reflect.Int64, reflect.Int:
		return i64
	case reflect.Uint64, reflect.Uint, reflect.Uintptr:
		return u64
	case reflect.Float32, reflect.Complex64: // complex numbers come only to Sum
		return f32
	case reflect.Float64, reflect.Complex128:
		return f64
	}
	return bits
}
