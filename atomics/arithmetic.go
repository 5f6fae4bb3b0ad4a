package atomics

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/symheap"
)

// Add adds x. Integers wrap around.
func Add[T Number](v symheap.Var[T], x T) { add("atomics: Add", v, rma.Add, x) }

// FetchAdd adds x and returns the old value.
func FetchAdd[T Number](v symheap.Var[T], x T) T {
	return add("atomics: FetchAdd", v, rma.Add|fetching, x)
}

func add[T Number](call string, v symheap.Var[T], op operation, x T) (old T) {
	inline.Outer(func() {
		if isFloat[T]() {
			old = addFloat(call, v, op, x)
			return
		}
		word, direct := begin(v)
		if !direct {
			old = remotely(call, v, op, x, 0)
			return
		}
		if isNarrow[T]() {
			old = T(atomic.AddUint32(mem.As[uint32](word), uint32(x))) - x
		} else {
			old = T(atomic.AddUint64(mem.As[uint64](word), uint64(x))) - x
		}
		end(call, v)
	})
	return old
}

//go:noinline
func addFloat[T Number](call string, v symheap.Var[T], op operation, x T) T {
	return update(call, v, op, x, func(old T) T { return old + x })
}

// Min lowers the value to x if that is less. NaN and -0 go as in Go's min.
func Min[T Number](v symheap.Var[T], x T) { lower("atomics: Min", v, rma.Min, x) }

// FetchMin is Min, and returns the old value.
func FetchMin[T Number](v symheap.Var[T], x T) T {
	return lower("atomics: FetchMin", v, rma.Min|fetching, x)
}

func lower[T Number](call string, v symheap.Var[T], op operation, x T) T {
	return update(call, v, op, x, func(old T) T { return min(old, x) })
}

// Max raises the value to x if that is greater. NaN and -0 go as in Go's max.
func Max[T Number](v symheap.Var[T], x T) { raise("atomics: Max", v, rma.Max, x) }

// FetchMax is Max, and returns the old value.
func FetchMax[T Number](v symheap.Var[T], x T) T {
	return raise("atomics: FetchMax", v, rma.Max|fetching, x)
}

func raise[T Number](call string, v symheap.Var[T], op operation, x T) T {
	return update(call, v, op, x, func(old T) T { return max(old, x) })
}
