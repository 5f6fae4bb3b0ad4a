package dist

import (
	"fmt"
	"iter"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
)

// Array is one array of Ts, spread over all PEs. Its methods are one-sided and safe
// from any goroutine. Each follows the memory model of the put, get or atomic that
// it stands for, and panics on a bad index before it writes anything.
type Array[T any] struct {
	layout layout
	parts  []pgas.Array[T] // a handle on each PE's part, which spares At the work of On
	direct [][]T           // the same for plain loads, or nil unless they reach all
	pe     *pgas.PE
}

// An ArrayOption configures [NewArray].
type ArrayOption func(*arrayOptions)

type arrayOptions struct{ block int }

// Cyclic deals runs of block elements to the PEs in turn.
func Cyclic(block int) ArrayOption {
	if block < 1 {
		panic(fmt.Sprintf("dist: Cyclic(%d): a block has at least 1 element", block))
	}
	return func(o *arrayOptions) { o.block = block }
}

var newArrayKind = team.NewKind("dist.NewArray", "length", "block")

// NewArray makes an array of n zero elements. By default each PE holds one block of
// ⌈n/PEs⌉, and the last may hold fewer or none. T must be free of pointers. It is a
// collective call on the world and a barrier, and fails as [pgas.Make] does.
func NewArray[T any](pe *pgas.PE, n int, opts ...ArrayOption) *Array[T] {
	const call = "dist: NewArray"
	if n < 0 {
		panic(fmt.Sprintf("%s: length %d is negative", call, n))
	}
	options := arrayOptions{block: max(n-1, 0)/pe.Size() + 1}
	for _, opt := range opts {
		opt(&options)
	}
	// Different arrays can have parts of the same length, which is all that Make compares.
	world := (*team.Team)(pe.World()).Check(call)
	world.Begin(newArrayKind, team.TypeOf[T](world, call), team.Args{A: n, B: options.block}, 0)
	world.Step()
	world.End()

	a := &Array[T]{layout: layout{n, min(options.block, max(n, 1)), pe.Size()}, pe: pe}
	own := pgas.Make[T](pe, a.layout.count(0))
	for owner := range pe.Size() {
		a.parts = append(a.parts, own.On(owner))
		if part, ok := own.On(owner).Direct(); ok {
			a.direct = append(a.direct, part)
		}
	}
	if len(a.direct) < pe.Size() || profile.Transfers { // plain loads would be missing from the traffic report
		a.direct = nil
	}
	return a
}

// Len returns the number of elements, on all PEs together.
func (a *Array[T]) Len() int { return a.layout.n }

// At returns a handle on element i, for Put, Get and every atomic.
func (a *Array[T]) At(i int) (element pgas.Var[T]) {
	inline.Outer(func() {
		if uint(i) >= uint(a.layout.n) {
			panic(badIndex("At", i, a.layout.n))
		}
		pe, offset := a.layout.locate(i)
		element = a.parts[pe].At(offset)
	})
	return element
}

// Owner returns the PE that holds element i.
func (a *Array[T]) Owner(i int) (pe int) {
	inline.Outer(func() {
		if uint(i) >= uint(a.layout.n) {
			panic(badIndex("Owner", i, a.layout.n))
		}
		pe, _ = a.layout.locate(i)
	})
	return pe
}

//go:noinline
func badIndex(call string, i, n int) string {
	return fmt.Sprintf("dist: %s(%d): out of range for an array of %d", call, i, n)
}

// Local returns the caller's elements, in index order.
func (a *Array[T]) Local() []T {
	count := a.layout.count(a.pe.Rank())
	return a.parts[a.pe.Rank()].Local()[:count:count]
}

// Owned yields the caller's elements in index order, each with its global index.
func (a *Array[T]) Owned() iter.Seq2[int, *T] {
	return func(yield func(int, *T) bool) {
		own, block := a.Local(), a.layout.block
		for run := a.pe.Rank(); len(own) > 0; run += a.layout.pes {
			n := min(block, len(own))
			for k := range n {
				if !yield(run*block+k, &own[k]) {
					return
				}
			}
			own = own[n:]
		}
	}
}

// Free ends the caller's use of the array, as [pgas.Free] does. It never blocks.
func (a *Array[T]) Free() { pgas.Free(a.pe, a.parts[0]) }
