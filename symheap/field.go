package symheap

import (
	"fmt"
	"reflect"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
)

// Field returns a handle on the field of a struct whose address pick returns,
// for atomics and waits. It has the same target.
func Field[S, F any](v Var[S], pick func(*S) *F) Var[F] {
	const call = "symheap: Field"
	whole := handle.Var[S](v).Addr(call)
	field := pick(whole)
	if field == nil || !holds(whole, mem.One(field)) {
		panic(outside[S, F](call))
	}
	return Var[F](handle.Inside(handle.Var[S](v), field))
}

// FieldSlice is [Field] for an array field: pick returns it, or a part, as a slice.
func FieldSlice[S, F any](v Var[S], pick func(*S) []F) Array[F] {
	const call = "symheap: FieldSlice"
	whole := handle.Var[S](v).Addr(call)
	field := pick(whole)
	if len(field) == 0 {
		return Array[F](handle.Inside(handle.Var[S](v), mem.As[F](whole)).Run(0))
	}
	if !holds(whole, field) {
		panic(outside[S, F](call))
	}
	return Array[F](handle.Inside(handle.Var[S](v), &field[0]).Run(len(field)))
}

func holds[S, F any](whole *S, part []F) bool {
	_, ok := mem.Within(mem.Bytes(mem.One(whole)), mem.Bytes(part))
	return ok
}

func outside[S, F any](call string) string {
	return fmt.Sprintf("%s: the %v that pick returned lies outside the %v it was given", call, reflect.TypeFor[F](), reflect.TypeFor[S]())
}
