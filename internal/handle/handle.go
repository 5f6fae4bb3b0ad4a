package handle

import (
	"sync/atomic"
	"unsafe"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// Var aims at one PE's copy of a T. Its three words stay in registers.
type Var[T any] struct{ aim[T] }

// Array aims at one PE's copy of a run of Ts, in four words.
type Array[T any] struct{ run[T] }

// The fields are embedded so that symheap's types inherit the one unexported
// method that makes them a Whole, and no other.
type aim[T any] struct {
	addr *T
	obj  *Object
	pe   int
}

type run[T any] struct {
	first Var[T]
	n     int
}

// Whole is a Var or an Array of any type.
type Whole interface{ covers() (o *Object, all bool) }

// Covers returns a handle's object, and whether the handle spans all of it.
func Covers(w Whole) (o *Object, all bool) { return w.covers() }

func (a aim[T]) covers() (*Object, bool) { return a.obj, a.spans(true, 1) }

func (r run[T]) covers() (*Object, bool) { return r.first.obj, r.first.spans(false, r.n) }

func (a aim[T]) spans(isVar bool, n int) bool {
	return a.obj != nil && a.obj.IsVar == isVar && a.obj.Len == n && IsType[T](a.obj.Type)
}

// At returns a handle on a PE's copy of the T that lies offset bytes into o.
func At[T any](o *Object, pe, offset int) Var[T] {
	own := Var[byte]{aim[byte]{unsafe.SliceData(o.Own), o, o.OwnPE}}
	return Inside(own.On(pe), (*T)(unsafe.Add(unsafe.Pointer(own.On(pe).addr), offset)))
}

// Inside returns a handle on a part of the copy that v aims at.
func Inside[T, S any](v Var[S], part *T) Var[T] { return Var[T]{aim[T]{part, v.obj, v.pe}} }

// Object returns the allocation, which is nil for a zero handle.
func (v Var[T]) Object() *Object { return v.obj }

// PE returns the aim.
func (v Var[T]) PE() int { return v.pe }

// Offset returns the distance in bytes from the start of the object.
func (v Var[T]) Offset() int {
	return int(uintptr(unsafe.Pointer(v.On(v.obj.OwnPE).addr)) - mem.Address(v.obj.Own))
}

// On aims at another PE.
func (v Var[T]) On(pe int) (aimed Var[T]) {
	inline.Inner(func() {
		if v.obj == nil || uint(pe) >= uint(v.obj.PEs) {
			panic(v.obj.badPE(pe))
		}
		aimed = Var[T]{aim[T]{(*T)(unsafe.Add(unsafe.Pointer(v.addr), (pe-v.pe)*v.obj.Stride)), v.obj, pe}}
	})
	return aimed
}

// Next moves on by i elements, which the caller has checked.
func (v Var[T]) Next(i int) Var[T] {
	v.addr = (*T)(unsafe.Add(unsafe.Pointer(v.addr), i*int(unsafe.Sizeof(*v.addr))))
	return v
}

// Addr returns the copy that v aims at, or panics in the name of call.
func (v Var[T]) Addr(call string) (addr *T) {
	inline.Inner(func() {
		if !v.obj.Live() {
			panic(v.obj.Unusable(call))
		}
	})
	return v.addr
}

// Own is Addr for a handle that must aim at the caller.
func (v Var[T]) Own(call string) (addr *T) {
	inline.Middle(func() {
		if addr = v.Addr(call); v.pe != v.obj.OwnPE {
			panic(v.obj.notOwn(call, v.pe))
		}
	})
	return addr
}

// Load reads anew each time, and before any later load or store. A word moves as
// one integer, where the compiler would move a struct of that size field by field.
//
// Where loads are weak, an aligned word takes a load-acquire. That could fault on
// anything else, which takes a plain load and a fence. The compiler keeps later
// calls' accesses behind this one, as each begins with the atomic load in Object.Live.
func (v Var[T]) Load(call string) (value T) {
	inline.Middle(func() {
		var x T
		switch from, to := unsafe.Pointer(v.Addr(call)), unsafe.Pointer(&x); {
		case mem.WeakLoads && unsafe.Sizeof(x) == 8 && unsafe.Alignof(x) == 8:
			*(*uint64)(to) = atomic.LoadUint64((*uint64)(from))
		case mem.WeakLoads && unsafe.Sizeof(x) == 4 && unsafe.Alignof(x) == 4:
			*(*uint32)(to) = atomic.LoadUint32((*uint32)(from))
		default:
			switch unsafe.Sizeof(x) {
			case 8:
				*(*uint64)(to) = *(*uint64)(from)
			case 4:
				*(*uint32)(to) = *(*uint32)(from)
			case 2:
				*(*uint16)(to) = *(*uint16)(from)
			default:
				x = *v.addr
			}
			mem.AfterLoads()
		}
		value = x
	})
	return value
}

// Store writes a word as one integer, as Load reads it, and wakes sleepers.
func (v Var[T]) Store(call string, value T) {
	inline.Middle(func() {
		to, x := unsafe.Pointer(v.Writable(call)), value
		switch from := unsafe.Pointer(&x); unsafe.Sizeof(x) {
		case 8:
			*(*uint64)(to) = *(*uint64)(from)
		case 4:
			*(*uint32)(to) = *(*uint32)(from)
		case 2:
			*(*uint16)(to) = *(*uint16)(from)
		default:
			*v.addr = x
		}
		v.Wake()
	})
}

// Writable is Addr for a caller that will write, and then Wake.
func (v Var[T]) Writable(call string) *T {
	if mem.RaceEnabled {
		mem.RaceRelease()
	}
	return v.Addr(call)
}

// Wake follows a write. After a plain store the processor may look at the bell
// too soon, which is why an object's sleepers also keep a timer.
func (v Var[T]) Wake() { inline.Inner(func() { v.obj.Eventcounts.Notify(v.pe) }) }

// Eventcount returns the bell that Wake rings.
func (v Var[T]) Eventcount() park.Eventcount { return v.obj.Eventcounts.Eventcount(v.pe) }

// Acquire follows the read that ends a wait. It makes visible what the writer
// ordered before the value that was read.
func Acquire() {
	mem.AcquireFence()
	mem.RaceAcquire()
}

// Run returns the array of n elements that starts at v.
func (v Var[T]) Run(n int) Array[T] { return Array[T]{run[T]{v, n}} }

// First returns a handle on where the array starts.
func (a Array[T]) First() Var[T] { return a.first }

// Len returns the number of elements.
func (a Array[T]) Len() int { return a.n }

// Elements returns the copy that a aims at, or panics in the name of call.
func (a Array[T]) Elements(call string) (elements []T) {
	inline.Middle(func() { elements = unsafe.Slice(a.first.Addr(call), a.n) })
	return elements
}
