package symheap

import (
	"fmt"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
)

// Put writes src to the start of the array. A longer src panics.
func (a Array[T]) Put(src []T) { a.put("symheap: Put", src) }

// Get fills dst from the start of the array. A longer dst panics.
func (a Array[T]) Get(dst []T) { a.get("symheap: Get", dst) }

// PutNBI is Put, except that src must stay unchanged until the next Quiet.
func (a Array[T]) PutNBI(src []T) { a.put("symheap: PutNBI", src) }

// GetNBI is Get, except that dst is filled only after the next Quiet.
func (a Array[T]) GetNBI(dst []T) { a.get("symheap: GetNBI", dst) }

// PutSignal puts src and then sets sig, on a's target, to value. Whoever sees the
// value there also sees src. The target of sig may be that PE or the caller; a third
// PE panics.
func (a Array[T]) PutSignal(src []T, sig Var[uint64], value uint64) {
	signal, word := a.putBefore("symheap: PutSignal", src, sig)
	atomic.StoreUint64(word, value)
	signal.Wake()
}

// PutSignalAdd is PutSignal, except that it adds delta to sig atomically.
func (a Array[T]) PutSignalAdd(src []T, sig Var[uint64], delta uint64) {
	signal, word := a.putBefore("symheap: PutSignalAdd", src, sig)
	atomic.AddUint64(word, delta)
	signal.Wake()
}

// putBefore checks the signal, puts, and returns the signal to write. That write
// is a sequentially consistent atomic, which no earlier store passes.
func (a Array[T]) putBefore(call string, src []T, sig Var[uint64]) (handle.Var[uint64], *uint64) {
	signal, target := handle.Var[uint64](sig), a.start().PE()
	a.start().Addr(call)
	signal.Addr(call)
	if pe := signal.PE(); pe != target && pe != signal.Object().OwnPE {
		panic(fmt.Sprintf("%s: the data goes to PE %d and the signal is aimed at PE %d", call, target, pe))
	}
	a.put(call, src)
	signal = signal.On(target)
	return signal, signal.Writable(call)
}

func (a Array[T]) put(call string, src []T) {
	dst := a.prefix(call, len(src))
	if diag.Transfers {
		defer diag.EmitTransfer("Put", a.start().PE(), len(dst), diag.Start())
	}
	mem.RaceRelease()
	mem.Copy(dst, mem.Bytes(src))
	mem.AfterLoads() // src may be symmetric, and a peer may reuse it once told to
	a.start().Wake()
}

func (a Array[T]) get(call string, dst []T) {
	src := a.prefix(call, len(dst))
	if diag.Transfers {
		defer diag.EmitTransfer("Get", a.start().PE(), len(src), diag.Start())
	}
	mem.Copy(mem.Bytes(dst), src)
	mem.AfterLoads() // complete: no later load or store passes the copy
}

// prefix returns the memory of the first n elements.
func (a Array[T]) prefix(call string, n int) []byte {
	elements := handle.Array[T](a).Elements(call)
	if n > len(elements) {
		panic(fmt.Sprintf("%s: a slice of %d elements is longer than the array of %d", call, n, len(elements)))
	}
	return mem.Bytes(elements[:n])
}
