package atomics

import (
	"math"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/symheap"
)

// The functions here branch on T alone, so each compiles to one of its branches.

func isFloat[T Number]() bool { return T(1)/2 != 0 }

func isNarrow[T Number]() bool { return mem.Size[T]() == 4 }

func toBits[T Number](x T) (bits uint64) {
	inline.Inner(func() {
		switch {
		case !isFloat[T]():
			bits = uint64(x)
		case isNarrow[T]():
			bits = uint64(math.Float32bits(float32(x)))
		default:
			bits = math.Float64bits(float64(x))
		}
	})
	return bits
}

func fromBits[T Number](bits uint64) (x T) {
	inline.Inner(func() {
		switch {
		case !isFloat[T]():
			x = T(bits)
		case isNarrow[T]():
			x = T(math.Float32frombits(uint32(bits)))
		default:
			x = T(math.Float64frombits(bits))
		}
	})
	return x
}

// begin returns the word to operate on. If the processor cannot reach it, the caller
// must go to remotely, which also deals with an unusable handle.
func begin[T Number](v symheap.Var[T]) (word *T, direct bool) {
	mem.RaceRelease()
	return handle.Var[T](v).Direct()
}

// end follows a write. The write was a full fence, so no waiter is missed.
func end[T Number](call string, v symheap.Var[T]) {
	inline.Middle(func() {
		endRead(call, v)
		handle.Var[T](v).Wake()
	})
}

func endRead[T Number](call string, v symheap.Var[T]) {
	mem.RaceAcquire()
	if profile.Transfers {
		profile.EmitTransfer(call, handle.Var[T](v).PE(), mem.Size[T](), profile.Start())
	}
}

func load[T Number](word *T) (x T) {
	inline.Middle(func() {
		if isNarrow[T]() {
			x = fromBits[T](uint64(atomic.LoadUint32(mem.As[uint32](word))))
		} else {
			x = fromBits[T](atomic.LoadUint64(mem.As[uint64](word)))
		}
	})
	return x
}

func compareAndSwap[T Number](word *T, old, x T) (swapped bool) {
	inline.Middle(func() {
		if isNarrow[T]() {
			swapped = atomic.CompareAndSwapUint32(mem.As[uint32](word), uint32(toBits(old)), uint32(toBits(x)))
		} else {
			swapped = atomic.CompareAndSwapUint64(mem.As[uint64](word), toBits(old), toBits(x))
		}
	})
	return swapped
}

// update replaces the value by next(value), which is what op does with x, and returns
// the old one. If nothing would change, the load is the whole operation and the cache
// line stays shared.
func update[T Number](call string, v symheap.Var[T], op operation, x T, next func(T) T) T {
	word, direct := begin(v)
	if !direct {
		return remotely(call, v, op, x, 0)
	}
	for {
		old := load(word)
		result := next(old)
		if toBits(result) == toBits(old) || compareAndSwap(word, old, result) {
			end(call, v)
			return old
		}
	}
}
