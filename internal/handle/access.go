package handle

import (
	"sync/atomic"
	"unsafe"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
)

// Load reads anew each time, and before any later load or store. A word moves as
// one integer, where the compiler would move a struct of that size field by field.
//
// Where loads are weak, an aligned word takes a load-acquire. That could fault on
// anything else, which takes a plain load and a fence. The compiler keeps later
// calls' accesses behind this one, as each begins with the atomic load in Direct.
func (v Var[T]) Load(call string) (value T) {
	inline.Middle(func() {
		addr, direct := v.Direct()
		if !direct {
			value = v.loadRemote(call)
			return
		}
		var x T
		switch from, to := unsafe.Pointer(addr), unsafe.Pointer(&x); {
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
		mem.RaceRelease()
		addr, direct := v.Direct()
		if !direct {
			v.storeRemote(call, value)
			return
		}
		to, x := unsafe.Pointer(addr), value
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

//go:noinline
func (v Var[T]) loadRemote(call string) (value T) {
	target := v.Remote(call, 1)
	v.obj.RMA.Get(mem.Bytes(mem.One(&value)), target)
	return value
}

//go:noinline
func (v Var[T]) storeRemote(call string, value T) {
	if size := int(unsafe.Sizeof(value)); 0 < size && size <= 8 {
		addr, word := v.Addr(call), uint64(0)
		*mem.As[T](&word) = value
		v.obj.RMA.Append(v.pe, mem.As[byte](addr), rma.StoreCode(size), word, v.Eventcount())
		return
	}
	target := v.Remote(call, 1)
	v.obj.RMA.Put(target, mem.Bytes(mem.One(&value)))
}

// Remote follows a Direct that gave false. It names n elements on another node, or
// panics in the name of call if the handle is unusable.
func (v Var[T]) Remote(call string, n int) rma.Target {
	memory := mem.Bytes(unsafe.Slice(v.Addr(call), n))
	return rma.Target{PE: v.pe, Memory: memory, Event: v.Eventcount()}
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
