package handle

import (
	"sync/atomic"
	"unsafe"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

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

// Store writes a word as one integer, as Load reads it, and wakes waiters.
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

// Wake notifies the target's waiters after a write. Without a fence, the processor may
// check for waiters before a plain store is visible, so they also wake on a timer.
func (v Var[T]) Wake() { inline.Inner(func() { v.obj.Eventcounts.Notify(v.pe) }) }

// Eventcount returns the eventcount that Wake notifies.
func (v Var[T]) Eventcount() park.Eventcount { return v.obj.Eventcounts.Eventcount(v.pe) }

// Acquire follows the read that ends a wait. It makes visible what the writer
// ordered before the value that was read.
func Acquire() {
	mem.AcquireFence()
	mem.RaceAcquire()
}
