package atomics

import (
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/symheap"
)

// operation is an rma.Op, with fetching added if the caller wants the old value.
type operation = rma.Op

const fetching operation = 1 << 7

// remotely has the target's own process carry out an operation. One that is not
// fetching returns at once, with 0.
//
//go:noinline
func remotely[T Number](call string, v symheap.Var[T], op operation, x, compare T) (old T) {
	h := handle.Var[T](v)
	target := h.Remote(call, 1)
	a := rma.Atomic{Op: op &^ fetching, Number: numberOf[T](), Value: toBits(x), Compare: toBits(compare)}
	if op&fetching != 0 {
		old = fromBits[T](h.Object().RMA.Fetch(target, a))
	} else {
		h.Object().RMA.Update(target, a)
	}
	endRead(call, v)
	return old
}

func numberOf[T Number]() rma.Number {
	wide, narrow := rma.Uint64, rma.Uint32
	switch zero := T(0); {
	case isFloat[T]():
		wide, narrow = rma.Float64, rma.Float32
	case zero-1 < 0:
		wide, narrow = rma.Int64, rma.Int32
	}
	if isNarrow[T]() {
		return narrow
	}
	return wide
}
