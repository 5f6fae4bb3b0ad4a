package symheap

import (
	"fmt"
	"reflect"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/inline"
)

// Array is a handle on a run of Ts of which every PE has a copy.
type Array[T any] handle.Array[T]

func (a Array[T]) start() handle.Var[T] { return handle.Array[T](a).First() }

// Len returns the number of elements.
func (a Array[T]) Len() int { return handle.Array[T](a).Len() }

// On returns a handle whose target is a PE, given by world rank.
func (a Array[T]) On(pe int) (onTarget Array[T]) {
	inline.Middle(func() { onTarget = Array[T](a.start().On(pe).Run(a.Len())) })
	return onTarget
}

// At returns a handle on element i, with the same target.
func (a Array[T]) At(i int) (element Var[T]) {
	inline.Inner(func() {
		if uint(i) >= uint(a.Len()) {
			panic(badIndex(a.start().Object(), i, a.Len()))
		}
		element = Var[T](a.start().Next(i))
	})
	return element
}

// Slice returns a handle on elements lo to hi-1, with the same target.
func (a Array[T]) Slice(lo, hi int) (part Array[T]) {
	inline.Inner(func() {
		if uint(hi) > uint(a.Len()) || uint(lo) > uint(hi) {
			panic(badRange(a.start().Object(), lo, hi, a.Len()))
		}
		part = Array[T](a.start().Next(lo).Run(hi - lo))
	})
	return part
}

// Local returns the caller's own copy. It panics if a's target is another PE.
func (a Array[T]) Local() []T {
	const call = "symheap: Local"
	a.start().Own(call)
	return handle.Array[T](a).Elements(call)
}

// Direct returns the target's copy, for plain loads and stores, and true. If the
// target is on another node, it returns nil and false.
func (a Array[T]) Direct() ([]T, bool) {
	elements := handle.Array[T](a).Elements("symheap: Direct")
	if !a.isDirect() {
		return nil, false
	}
	return elements, true
}

func (a Array[T]) isDirect() bool {
	_, direct := a.start().Direct()
	return direct
}

// String describes the handle and not its elements, as in "Array[int] of 4 on PE 1 (object 3)".
func (a Array[T]) String() string {
	return handle.Describe(a.start(), fmt.Sprintf("Array[%v] of %d", reflect.TypeFor[T](), a.Len()))
}

//go:noinline
func badIndex(o *handle.Object, i, length int) string {
	return outOfRange(o, fmt.Sprintf("symheap: At(%d)", i), length)
}

//go:noinline
func badRange(o *handle.Object, lo, hi, length int) string {
	return outOfRange(o, fmt.Sprintf("symheap: Slice(%d, %d)", lo, hi), length)
}

func outOfRange(o *handle.Object, call string, length int) string {
	if o == nil {
		return o.Unusable(call)
	}
	return fmt.Sprintf("%s: out of range for an array of %d", call, length)
}
