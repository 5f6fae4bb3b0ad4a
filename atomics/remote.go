package atomics

import (
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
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
	word := h.Addr(call)
	a := rma.Atomic{Op: op &^ fetching, Number: rma.NumberOf[T](), Value: toBits(x), Compare: toBits(compare)}
	if op&fetching != 0 {
		old = fromBits[T](h.Object().RMA.Fetch(h.Remote(call, 1), a))
	} else {
		h.Object().RMA.Append(h.PE(), mem.As[byte](word), rma.UpdateCode(a), a.Value, h.Eventcount())
	}
	endRead(call, v)
	return old
}
