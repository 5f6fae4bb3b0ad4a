package atomics

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/symheap"
)

// And keeps only the bits that are set in x.
func And[T Integer](v symheap.Var[T], x T) {
	const call = "atomics: And"
	word, direct := begin(v)
	if !direct {
		remotely(call, v, rma.And, x, 0)
		return
	}
	if isNarrow[T]() {
		atomic.AndUint32(mem.As[uint32](word), uint32(x))
	} else {
		atomic.AndUint64(mem.As[uint64](word), uint64(x))
	}
	end(call, v)
}

// Or sets the bits that are set in x.
func Or[T Integer](v symheap.Var[T], x T) {
	const call = "atomics: Or"
	word, direct := begin(v)
	if !direct {
		remotely(call, v, rma.Or, x, 0)
		return
	}
	if isNarrow[T]() {
		atomic.OrUint32(mem.As[uint32](word), uint32(x))
	} else {
		atomic.OrUint64(mem.As[uint64](word), uint64(x))
	}
	end(call, v)
}

// Xor flips the bits that are set in x.
func Xor[T Integer](v symheap.Var[T], x T) {
	inline.Outer(func() {
		const call = "atomics: Xor"
		word, direct := begin(v)
		if !direct {
			remotely(call, v, rma.Xor, x, 0)
			return
		}
		if isNarrow[T]() {
			mem.AtomicXor32(mem.As[uint32](word), uint32(x))
		} else {
			mem.AtomicXor64(mem.As[uint64](word), uint64(x))
		}
		end(call, v)
	})
}

// FetchAnd is And, and returns the old value.
func FetchAnd[T Integer](v symheap.Var[T], x T) T {
	return update("atomics: FetchAnd", v, rma.And|fetching, x, func(old T) T { return old & x })
}

// FetchOr is Or, and returns the old value.
func FetchOr[T Integer](v symheap.Var[T], x T) T {
	return update("atomics: FetchOr", v, rma.Or|fetching, x, func(old T) T { return old | x })
}

// FetchXor is Xor, and returns the old value.
func FetchXor[T Integer](v symheap.Var[T], x T) T {
	return update("atomics: FetchXor", v, rma.Xor|fetching, x, func(old T) T { return old ^ x })
}
