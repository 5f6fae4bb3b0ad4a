package atomics

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/symheap"
)

// And keeps only the bits that are set in x.
func And[T Integer](v symheap.Var[T], x T) { bitwise("atomics: And", v, rma.And, x) }

// Or sets the bits that are set in x.
func Or[T Integer](v symheap.Var[T], x T) { bitwise("atomics: Or", v, rma.Or, x) }

// Xor flips the bits that are set in x.
func Xor[T Integer](v symheap.Var[T], x T) { bitwise("atomics: Xor", v, rma.Xor, x) }

// bitwise is inlined with a constant op, and so compiles to one of its cases.
func bitwise[T Integer](call string, v symheap.Var[T], op operation, x T) {
	inline.Outer(func() {
		word, direct := begin(v)
		if !direct {
			remotely(call, v, op, x, 0)
			return
		}
		switch narrow := isNarrow[T](); {
		case op == rma.And && narrow:
			atomic.AndUint32(mem.As[uint32](word), uint32(x))
		case op == rma.And:
			atomic.AndUint64(mem.As[uint64](word), uint64(x))
		case op == rma.Or && narrow:
			atomic.OrUint32(mem.As[uint32](word), uint32(x))
		case op == rma.Or:
			atomic.OrUint64(mem.As[uint64](word), uint64(x))
		case narrow:
			mem.AtomicXor32(mem.As[uint32](word), uint32(x))
		default:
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
