package symheap

import (
	"fmt"
	"reflect"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/profile"
)

// Object is an [Array] or a [Var] of any element type.
type Object interface{ handle.Whole }

// Var is a handle on one T of which every PE has a copy.
type Var[T any] handle.Var[T]

// On returns a handle whose target is a PE, given by world rank.
func (v Var[T]) On(pe int) Var[T] { return Var[T](handle.Var[T](v).On(pe)) }

// Put writes x. A T of 1, 2, 4 or 8 bytes, aligned to that size, moves as one
// integer, so no reader sees half of it.
func (v Var[T]) Put(x T) {
	inline.Outer(func() {
		h := handle.Var[T](v)
		if profile.Transfers {
			defer profile.EmitTransfer("Put", h.PE(), mem.Size[T](), profile.Start())
		}
		h.Store("symheap: Put", x)
	})
}

// Get reads the value, anew every time, and as one integer where Put writes one.
func (v Var[T]) Get() T {
	if profile.Transfers {
		defer profile.EmitTransfer("Get", handle.Var[T](v).PE(), mem.Size[T](), profile.Start())
	}
	return handle.Var[T](v).Load("symheap: Get")
}

// Local returns the caller's own copy. It panics if v's target is another PE.
func (v Var[T]) Local() *T { return handle.Var[T](v).Own("symheap: Local") }

// String describes the handle and not its value, as in "Var[int] on PE 1 (object 3)".
func (v Var[T]) String() string {
	return handle.Describe(handle.Var[T](v), fmt.Sprintf("Var[%v]", reflect.TypeFor[T]()))
}

// Ref is a pointer to one PE's copy of a T. It means the same on every PE, can be
// stored in the heap and swapped by atomics, and is followed with pgas.Deref. The
// zero Ref is nil. Its bits mean nothing outside the job.
type Ref[T any] uint64

// Ref returns a reference to the target's copy.
func (v Var[T]) Ref() Ref[T] {
	h := handle.Var[T](v)
	h.Addr("symheap: Ref")
	return Ref[T](h.Ref())
}
