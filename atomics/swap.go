package atomics

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/symheap"
)

// Load returns the value.
func Load[T Number](v symheap.Var[T]) (x T) {
	inline.Outer(func() {
		const call = "atomics: Load"
		word, direct := handle.Var[T](v).Direct()
		if !direct {
			x = remotely(call, v, rma.Load|fetching, 0, 0)
			return
		}
		x = load(word)
		endRead(call, v)
	})
	return x
}

// Store sets the value.
func Store[T Number](v symheap.Var[T], x T) { swap("atomics: Store", v, rma.Swap, x) }

// Swap sets the value and returns the old one.
func Swap[T Number](v symheap.Var[T], x T) T { return swap("atomics: Swap", v, rma.Swap|fetching, x) }

func swap[T Number](call string, v symheap.Var[T], op operation, x T) (old T) {
	inline.Outer(func() {
		word, direct := begin(v)
		if !direct {
			old = remotely(call, v, op, x, 0)
			return
		}
		if isNarrow[T]() {
			old = fromBits[T](uint64(atomic.SwapUint32(mem.As[uint32](word), uint32(toBits(x)))))
		} else {
			old = fromBits[T](atomic.SwapUint64(mem.As[uint64](word), toBits(x)))
		}
		end(call, v)
	})
	return old
}

// CompareSwap sets the value to x if it is old, and returns what it was. It
// compares bits: a NaN can match, and 0 does not match -0.
func CompareSwap[T Number](v symheap.Var[T], old, x T) (prev T, swapped bool) {
	const call = "atomics: CompareSwap"
	word, direct := begin(v)
	if !direct {
		prev = remotely(call, v, rma.CompareSwap|fetching, x, old)
		return prev, toBits(prev) == toBits(old)
	}
	for !compareAndSwap(word, old, x) {
		// A failure counts only at a moment when another value was seen.
		prev = load(word)
		if toBits(prev) != toBits(old) {
			endRead(call, v)
			return prev, false
		}
	}
	end(call, v)
	return old, true
}
