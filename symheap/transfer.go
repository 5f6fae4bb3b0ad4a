package symheap

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/internal/rma"
)

// Put writes src to the start of the array. A longer src panics.
func (a Array[T]) Put(src []T) {
	const call = "symheap: Put"
	if profile.Transfers {
		defer a.observe("Put", len(src), profile.Start())
	}
	if !a.putLocally(call, src) {
		a.rma().Put(a.start().Remote(call, len(src)), mem.Bytes(src))
	}
}

// Get fills dst from the start of the array. A longer dst panics.
func (a Array[T]) Get(dst []T) {
	const call = "symheap: Get"
	if profile.Transfers {
		defer a.observe("Get", len(dst), profile.Start())
	}
	if !a.getLocally(call, dst) {
		a.rma().Get(mem.Bytes(dst), a.start().Remote(call, len(dst)))
	}
}

// PutNBI is Put, except that src must stay unchanged until the next Quiet.
func (a Array[T]) PutNBI(src []T) {
	const call = "symheap: PutNBI"
	if profile.Transfers {
		defer a.observe("Put", len(src), profile.Start())
	}
	if !a.putLocally(call, src) {
		a.rma().PutNBI(a.start().Remote(call, len(src)), mem.Bytes(src))
	}
}

// GetNBI is Get, except that dst is filled only after the next Quiet.
func (a Array[T]) GetNBI(dst []T) {
	const call = "symheap: GetNBI"
	if profile.Transfers {
		defer a.observe("Get", len(dst), profile.Start())
	}
	if !a.getLocally(call, dst) {
		a.rma().GetNBI(mem.Bytes(dst), a.start().Remote(call, len(dst)))
	}
}

// PutSignal puts src and then sets sig, on a's target, to value. Whoever sees the
// value there also sees src. The target of sig may be that PE or the caller; a third
// PE panics.
func (a Array[T]) PutSignal(src []T, sig Var[uint64], value uint64) {
	a.putSignal("symheap: PutSignal", src, sig, rma.Swap, value)
}

// PutSignalAdd is PutSignal, except that it adds delta to sig atomically.
func (a Array[T]) PutSignalAdd(src []T, sig Var[uint64], delta uint64) {
	a.putSignal("symheap: PutSignalAdd", src, sig, rma.Add, delta)
}

func (a Array[T]) putSignal(call string, src []T, sig Var[uint64], op rma.Op, value uint64) {
	signal, target := handle.Var[uint64](sig), a.start().PE()
	a.start().Addr(call)
	signal.Addr(call)
	if pe := signal.PE(); pe != target && pe != signal.Object().OwnPE {
		panic(fmt.Sprintf("%s: the data goes to PE %d and the signal is aimed at PE %d", call, target, pe))
	}
	signal = signal.On(target)
	if profile.Transfers {
		defer a.observe("Put", len(src), profile.Start())
	}
	if !a.putLocally(call, src) {
		a.rma().PutSignal(a.start().Remote(call, len(src)), mem.Bytes(src), signal.Remote(call, 1), rma.Atomic{Op: op, Value: value})
		return
	}
	// No earlier store passes a sequentially consistent atomic.
	if word := signal.Addr(call); op == rma.Add {
		atomic.AddUint64(word, value)
	} else {
		atomic.StoreUint64(word, value)
	}
	signal.Wake()
}

// putLocally checks a put, and does it if the target is on this node.
func (a Array[T]) putLocally(call string, src []T) (done bool) {
	dst := a.prefix(call, len(src))
	mem.RaceRelease()
	if !a.isDirect() {
		return false
	}
	mem.Copy(dst, mem.Bytes(src))
	mem.AfterLoads() // src may be symmetric, and a peer may reuse it once told to
	a.start().Wake()
	return true
}

// getLocally is the twin of putLocally.
func (a Array[T]) getLocally(call string, dst []T) (done bool) {
	src := a.prefix(call, len(dst))
	if !a.isDirect() {
		return false
	}
	mem.Copy(mem.Bytes(dst), src)
	mem.AfterLoads() // complete: no later load or store passes the copy
	return true
}

// prefix returns the memory of the first n elements.
func (a Array[T]) prefix(call string, n int) []byte {
	elements := handle.Array[T](a).Elements(call)
	if n > len(elements) {
		panic(fmt.Sprintf("%s: a slice of %d elements is longer than the array of %d", call, n, len(elements)))
	}
	return mem.Bytes(elements[:n])
}

func (a Array[T]) rma() *rma.Endpoint { return a.start().Object().RMA }

func (a Array[T]) observe(kind string, elements int, start time.Duration) {
	if a.start().Object().Live() { // or else the call has panicked
		profile.EmitTransfer(kind, a.start().PE(), elements*mem.Size[T](), start)
	}
}
