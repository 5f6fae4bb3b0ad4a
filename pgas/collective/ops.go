package collective

import (
	"reflect"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/pgas/collective/internal/simd"
)

// Op is an associative, element-wise operator: it sets dst[i] from a[i] and b[i].
// It is given chunks of equal length, on any member, and dst may be exactly a or
// b. It must write only dst, and keep none of the slices.
type Op[T any] func(dst, a, b []T)

// Elementwise makes an Op of a function on single values.
func Elementwise[T any](f func(a, b T) T) Op[T] {
	return func(dst, a, b []T) {
		for i := range dst {
			dst[i] = f(a[i], b[i])
		}
	}
}

// Integer is the types that And, Or and Xor take.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// Ordered is the types that Min and Max take.
type Ordered interface{ Integer | ~float32 | ~float64 }

// Number is the types that Sum and Prod take.
type Number interface {
	Ordered | ~complex64 | ~complex128
}

// Sum is the Op that adds.
func Sum[T Number](dst, a, b []T) {
	for i := vectorised(simd.Sum, dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] + b[i]
	}
}

// Prod is the Op that multiplies.
func Prod[T Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

// Min is the Op that takes the lesser. NaN and -0 go as in Go's min.
func Min[T Ordered](dst, a, b []T) {
	for i := vectorised(simd.Min, dst, a, b); i < len(dst); i++ {
		dst[i] = min(a[i], b[i])
	}
}

// Max is the Op that takes the greater. NaN and -0 go as in Go's max.
func Max[T Ordered](dst, a, b []T) {
	for i := vectorised(simd.Max, dst, a, b); i < len(dst); i++ {
		dst[i] = max(a[i], b[i])
	}
}

// And is the Op for bitwise and.
func And[T Integer](dst, a, b []T) {
	for i := vectorised(simd.And, dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] & b[i]
	}
}

// Or is the Op for bitwise or.
func Or[T Integer](dst, a, b []T) {
	for i := vectorised(simd.Or, dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] | b[i]
	}
}

// Xor is the Op for bitwise exclusive or.
func Xor[T Integer](dst, a, b []T) {
	for i := vectorised(simd.Xor, dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] ^ b[i]
	}
}

// vectorised computes as many leading elements as SIMD can, and returns how many.
func vectorised[T Number](op simd.Op, dst, a, b []T) (done int) {
	inline.Inner(func() {
		if len(dst)*mem.Size[T]() >= simd.Stride {
			done = simd.Apply(op, reflect.TypeFor[T]().Kind(), mem.Bytes(dst), mem.Bytes(a[:len(dst)]), mem.Bytes(b[:len(dst)])) / mem.Size[T]()
		}
	})
	return done
}
