package atomics

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/symheap"
)

// Add adds x. Integers wrap around.
func Add[T Number](v symheap.Var[T], x T) { add("atomics: Add", v, x) }

// FetchAdd adds x and returns the old value.
func FetchAdd[T Number](v symheap.Var[T], x T) T { return add("atomics: FetchAdd", v, x) }

func add[T Number](call string, v symheap.Var[T], x T) (old T) {
	inline.Outer(func() {
		if isFloat[T]() {
			old = addFloat(call, v, x)
			return
		}
		if word := begin(call, v); isNarrow[T]() {
			old = T(atomic.AddUint32(mem.As[uint32](word), uint32(x))) - x
		} else {
			old = T(atomic.AddUint64(mem.As[uint64](word), uint64(x))) - x
		}
		end(call, v)
	})
	return old
}

//go:noinline
func addFloat[T Number](call string, v symheap.Var[T], x T) T {
	return update(call, v, func(old T) T { return old + x })
}

// Min lowers the value to x if that is less. NaN and -0 go as in Go's min.
func Min[T Number](v symheap.Var[T], x T) { lower("atomics: Min", v, x) }

// FetchMin is Min, and returns the old value.
func FetchMin[T Number](v symheap.Var[T], x T) T { return lower("atomics: FetchMin", v, x) }

func lower[T Number](call string, v symheap.Var[T], x T) T {
	return update(call, v, func(old T) T { return min(old, x) })
}

// Max raises the value to x if that is greater. NaN and -0 go as in Go's max.
func Max[T Number](v symheap.Var[T], x T) { raise("atomics: Max", v, x) }

// FetchMax is Max, and returns the old value.
func FetchMax[T Number](v symheap.Var[T], x T) T { return raise("atomics: FetchMax", v, x) }

func raise[T Number](call string, v symheap.Var[T], x T) T {
	return update(call, v, func(old T) T { return max(old, x) })
}
