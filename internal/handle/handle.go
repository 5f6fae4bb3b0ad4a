package handle

import (
	"unsafe"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
)

// Var is a handle on one PE's copy of a T. That PE is its target. Its three words stay in registers.
type Var[T any] struct{ pointer[T] }

// Array is a handle on one PE's copy of consecutive Ts, in four words.
type Array[T any] struct{ span[T] }

// The fields are embedded so that symheap's types inherit the one unexported
// method that makes them a Whole, and no other.
type pointer[T any] struct {
	addr *T
	obj  *Object
	pe   int
}

type span[T any] struct {
	first Var[T]
	n     int
}

// Whole is a Var or an Array of any type.
type Whole interface{ covers() (o *Object, all bool) }

// Covers returns a handle's object, and whether the handle spans all of it.
func Covers(w Whole) (o *Object, all bool) { return w.covers() }

func (p pointer[T]) covers() (*Object, bool) { return p.obj, p.isWhole(true, 1) }

func (s span[T]) covers() (*Object, bool) { return s.first.obj, s.first.isWhole(false, s.n) }

func (p pointer[T]) isWhole(isVar bool, n int) bool {
	return p.obj != nil && p.obj.IsVar == isVar && p.obj.Len == n && IsType[T](p.obj.Type)
}

// At returns a handle on a PE's copy of the T that lies offset bytes into o.
func At[T any](o *Object, pe, offset int) Var[T] {
	own := Var[byte]{pointer[byte]{unsafe.SliceData(o.Own), o, o.OwnPE}}
	return Inside(own.On(pe), (*T)(unsafe.Add(unsafe.Pointer(own.On(pe).addr), offset)))
}

// Inside returns a handle on a part of the target's copy.
func Inside[T, S any](v Var[S], part *T) Var[T] { return Var[T]{pointer[T]{part, v.obj, v.pe}} }

// Object returns the allocation, which is nil for a zero handle.
func (v Var[T]) Object() *Object { return v.obj }

// PE returns the target.
func (v Var[T]) PE() int { return v.pe }

// Offset returns the distance in bytes from the start of the object.
func (v Var[T]) Offset() int {
	return int(uintptr(unsafe.Pointer(v.On(v.obj.OwnPE).addr)) - mem.Address(v.obj.Own))
}

// On returns the same handle with another target.
func (v Var[T]) On(pe int) (onTarget Var[T]) {
	inline.Inner(func() {
		if v.obj == nil || uint(pe) >= uint(v.obj.PEs) {
			panic(v.obj.badPE(pe))
		}
		onTarget = Var[T]{pointer[T]{(*T)(unsafe.Add(unsafe.Pointer(v.addr), (pe-v.pe)*v.obj.Stride)), v.obj, pe}}
	})
	return onTarget
}

// Next moves on by i elements, which the caller has checked.
func (v Var[T]) Next(i int) Var[T] {
	v.addr = (*T)(unsafe.Add(unsafe.Pointer(v.addr), i*int(unsafe.Sizeof(*v.addr))))
	return v
}

// Direct returns the target's copy, and whether loads and stores reach it. They do not
// if it is on another node, or the handle is unusable. The atomic load also stops the
// compiler from merging, hoisting or dropping the plain access that follows.
func (v Var[T]) Direct() (addr *T, ok bool) {
	return v.addr, v.obj != nil && *(*bool)(unsafe.Add(unsafe.Pointer(v.obj.direct.Load()), v.pe))
}

// Addr returns the address of the target's copy, or panics in the name of call. For a
// target on another node it is only a name: see package rma.
func (v Var[T]) Addr(call string) (addr *T) {
	inline.Inner(func() {
		if !v.obj.Live() {
			panic(v.obj.Unusable(call))
		}
	})
	return v.addr
}

// Own is Addr for a handle whose target must be the caller.
func (v Var[T]) Own(call string) (addr *T) {
	inline.Middle(func() {
		addr = v.Addr(call)
		if v.pe != v.obj.OwnPE {
			panic(v.obj.notOwn(call, v.pe))
		}
	})
	return addr
}

// Run returns the array of n elements that starts at v.
func (v Var[T]) Run(n int) Array[T] { return Array[T]{span[T]{v, n}} }

// First returns a handle on where the array starts.
func (a Array[T]) First() Var[T] { return a.first }

// Len returns the number of elements.
func (a Array[T]) Len() int { return a.n }

// Elements returns the target's copy, or panics in the name of call.
func (a Array[T]) Elements(call string) (elements []T) {
	inline.Middle(func() { elements = unsafe.Slice(a.first.Addr(call), a.n) })
	return elements
}
