package pgas

import (
	"fmt"
	"strings"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/heap"
	"github.com/goshmem/goshmem/internal/shm"
	"github.com/goshmem/goshmem/symheap"
)

// The types of package symheap, so that most programs need not import it.
type (
	// Array is a handle on a run of Ts of which every PE has a copy. On names a PE's
	// copy, Put and Get write and read it, At and Slice take a part, and Local is the
	// caller's copy as a slice. For these methods and the rest, see [symheap.Array]:
	//
	//	go doc github.com/goshmem/goshmem/symheap.Array
	Array[T any] = symheap.Array[T]
	// Var is a handle on one T of which every PE has a copy. For its methods, such as
	// On, Put, Get and Local, see [symheap.Var]:
	//
	//	go doc github.com/goshmem/goshmem/symheap.Var
	Var[T any] = symheap.Var[T]
	// Ref is a pointer to one PE's copy of a T, which means the same on every PE.
	// See [symheap.Ref] and [Deref].
	Ref[T any] = symheap.Ref[T]
	// Stride describes a strided transfer. For its fields, see [symheap.Stride].
	Stride = symheap.Stride
)

// An allocation that fails returns one of these, wrapped, on every PE. The job can go on.
var (
	// ErrNoMemory means that memory, the cgroup limit or the heap's cap cannot hold it.
	ErrNoMemory = heap.ErrNoMemory
	// ErrMismatch means that PEs asked for different things, or had freed different objects.
	ErrMismatch = heap.ErrMismatch
)

// An AllocOption configures [Alloc].
type AllocOption func(*allocOptions)

type allocOptions struct {
	align   int
	perNode bool
}

// Align makes the address of every PE's copy a multiple of bytes, which is a
// power of two up to 8 MiB.
func Align(bytes int) AllocOption {
	if bytes < 1 || bytes > shm.Align || bytes&(bytes-1) != 0 {
		panic(fmt.Sprintf("pgas: Align(%d): want a power of two up to %d", bytes, shm.Align))
	}
	return func(o *allocOptions) { o.align = bytes }
}

// PerNode makes one copy on each node, in place of one on each PE. Local is then the
// same memory for all PEs of a node, and On(p) names the copy on p's node. The size is
// limited by the node's memory, and not by one PE's share of it.
func PerNode() AllocOption { return func(o *allocOptions) { o.perNode = true } }

// New is [Make] for a single T.
func New[T any](pe *PE) Var[T] {
	o := pe.mustAllocate("pgas: New", handle.Shape{Type: handle.TypeOf[T]("pgas: New"), Len: 1, IsVar: true})
	return Var[T](handle.At[T](o, pe.Rank(), 0))
}

// Make is [Alloc], except that a failure ends the job, with the reason.
func Make[T any](pe *PE, n int) Array[T] {
	return array[T](pe.mustAllocate("pgas: Make", handle.Shape{Type: handle.TypeOf[T]("pgas: Make"), Len: n}))
}

// Alloc makes an array of n elements on every PE. It is a collective call on the
// world, and a barrier: on return every PE has its copy, zeroed, on cache lines
// of its own. T must be free of Go pointers. Pages take up memory only once they
// are touched, but Alloc refuses what could not all be touched.
//
// On Linux an array of 64 MiB or more moves to huge pages where it is densely used, and
// a little ahead of a fill in ascending order. Sparse parts stay on small pages.
func Alloc[T any](pe *PE, n int, opts ...AllocOption) (Array[T], error) {
	const call = "pgas: Alloc"
	var options allocOptions
	for _, opt := range opts {
		opt(&options)
	}
	shape := handle.Shape{Type: handle.TypeOf[T](call), Len: n, Align: options.align, PerNode: options.perNode}
	o, err := pe.heap.Allocate(call, heap.Request{Shape: shape})
	if err != nil {
		return Array[T]{}, err
	}
	return array[T](o), nil
}

// Realloc is Alloc for an array that takes the place of a. It keeps the options
// and the common prefix, zeroes the rest, and ends the old handles. On failure it
// returns a, whole.
func Realloc[T any](pe *PE, a Array[T], n int) (Array[T], error) {
	const call = "pgas: Realloc"
	old := whole(call, a)
	shape := old.Shape
	shape.Len = n
	o, err := pe.heap.Allocate(call, heap.Request{Shape: shape, Replaces: old})
	if err != nil {
		return a, err
	}
	return array[T](o), nil
}

func (pe *PE) mustAllocate(call string, shape handle.Shape) *handle.Object {
	o, err := pe.heap.Allocate(call, heap.Request{Shape: shape})
	if err != nil {
		pe.job.Fail(strings.TrimPrefix(err.Error(), "pgas: "))
	}
	return o
}

func array[T any](o *handle.Object) Array[T] { return Array[T](handle.At[T](o, o.OwnPE, 0).Run(o.Len)) }

// Free invalidates the caller's handles on a whole Array or Var, whatever its target.
// It never blocks, so it is safe to defer. Peers can use the caller's copy until all
// have freed the object, which each must do before the next allocation. The
// memory is taken back then, or at the first world barrier after all have freed.
func Free(pe *PE, object symheap.Object) {
	const call = "pgas: Free"
	o := whole(call, object)
	wasLive := o.End()
	if !wasLive {
		panic(o.Unusable(call))
	}
	pe.heap.Free(o)
}

func whole(call string, object symheap.Object) (o *handle.Object) {
	all := false
	if object != nil {
		o, all = handle.Covers(object)
	}
	if !o.Live() {
		panic(o.Unusable(call))
	}
	if !all {
		panic(fmt.Sprintf("%s: the handle is only a part of the %v; pass the whole", call, o.Shape))
	}
	return o
}

// Deref returns a handle on what r refers to. It panics if r is nil, or its object
// has been freed.
func Deref[T any](pe *PE, r Ref[T]) Var[T] {
	const call = "pgas: Deref"
	if r == 0 {
		panic(call + ": nil Ref")
	}
	t := handle.TypeOf[T](call)
	target, tag, offset := handle.Unpack(uint64(r))
	o := pe.heap.Find(offset)
	if !o.Live() || o.Tag() != tag || target >= pe.Size() || offset%t.Align != 0 || offset+t.Size > o.Block.Offset+len(o.Own) {
		panic(fmt.Sprintf("%s(%#x): no %s is at offset %d of PE %d: its object was freed, or this is no Ref", call, uint64(r), t.Name, offset, target))
	}
	return Var[T](handle.At[T](o, target, offset-o.Block.Offset))
}
