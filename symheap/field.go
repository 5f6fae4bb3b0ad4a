package symheap

import (
	"fmt"
	"reflect"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
)

// Field returns a handle on the field of a struct whose address pick returns,
// for atomics and waits. It has the same target. If that is on another node, pick is
// given the caller's own copy, so it should take an address and read nothing.
func Field[S, F any](v Var[S], pick func(*S) *F) Var[F] {
	const call = "symheap: Field"
	near, whole := nearest(call, v)
	field := pick(whole)
	if field == nil || !holds(whole, mem.One(field)) {
		panic(outside[S, F](call))
	}
	return Var[F](handle.Inside(near, field).On(handle.Var[S](v).PE()))
}

// FieldSlice is [Field] for an array field: pick returns it, or a part, as a slice.
func FieldSlice[S, F any](v Var[S], pick func(*S) []F) Array[F] {
	const call = "symheap: FieldSlice"
	near, whole := nearest(call, v)
	field := pick(whole)
	if len(field) == 0 {
		return Array[F](handle.Inside(near, mem.As[F](whole)).On(handle.Var[S](v).PE()).Run(0))
	}
	if !holds(whole, field) {
		panic(outside[S, F](call))
	}
	return Array[F](handle.Inside(near, &field[0]).On(handle.Var[S](v).PE()).Run(len(field)))
}

// nearest returns the target's copy if it is on this node, and otherwise the caller's.
func nearest[S any](call string, v Var[S]) (handle.Var[S], *S) {
	h := handle.Var[S](v)
	h.Addr(call)
	if _, direct := h.Direct(); !direct {
		h = h.On(h.Object().OwnPE)
	}
	return h, h.Addr(call)
}

func holds[S, F any](whole *S, part []F) bool {
	_, ok := mem.Within(mem.Bytes(mem.One(whole)), mem.Bytes(part))
	return ok
}

func outside[S, F any](call string) string {
	return fmt.Sprintf("%s: the %v that pick returned lies outside the %v it was given", call, reflect.TypeFor[F](), reflect.TypeFor[S]())
}
