//go:build libshmem

package main

// #include "bridge.h"
import "C"

import (
	"slices"
	"unsafe"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

// request is a collective call whose arguments C has checked.
type request = C.struct_collective

//export go_collective
func go_collective(r *C.struct_collective, plan *C.struct_plan) (tag C.uint32_t) {
	defer reportPanic()
	t := teams[r.slot]
	if r.slot == C.ACTIVE_SET {
		t = activeSet{int(r.start), int(r.stride), int(r.members)}.team()
	}
	dst, src := buffer(r.dest, r.dest_size), buffer(r.source, r.source_size)
	switch r.kind {
	case C.BARRIER:
		t.Barrier()
	case C.SYNC:
		t.Sync()
	case C.BROADCAST:
		broadcast(t, dst, src, int(r.root))
	case C.COLLECT:
		collect(t, r, src)
	case C.FCOLLECT:
		if all := collective.Collect(t, dst, apart(dst, src)); len(all) != len(dst) {
			failf("nelems is %d here, and adds up to %d over %d PEs: all must pass the same", r.nelems, len(all)/int(r.size), t.Size())
		}
	case C.ALLTOALL:
		collective.AllToAll(t, dst, apart(dst, src))
	case C.ALLTOALLS:
		stridedBySize[r.size](t, r, dst, apart(dst, src))
	default:
		if mem.Address(dst) != mem.Address(src) {
			src = apart(dst, src)
		}
		reductions[r.number][r.size](t, r, dst, src)
	}
	if plan != nil {
		renew(plan, diag.InCollective)
	}
	return C.uint32_t((*team.Team)(t).Tag())
}

// apart returns src, or a copy if it overlaps dst. The standard forbids that, and programs do it.
func apart(dst, src []byte) []byte {
	if mem.Overlap(dst, src) {
		return slices.Clone(src)
	}
	return src
}

// broadcast is given no src except on the root, and no dst on the root of an active set.
func broadcast(t *pgas.Team, dst, src []byte, root int) {
	if t.Rank() != root {
		collective.Broadcast(t, dst, root)
		return
	}
	collective.Broadcast(t, src, root)
	if dst != nil && mem.Address(dst) != mem.Address(src) {
		mem.Copy(dst, src)
	}
}

// collect first learns the total, since C does not say how long dest is.
func collect(t *pgas.Team, r *request, src []byte) {
	total := C.size_t(collective.ReduceValue(t, collective.Sum[collected], collected(len(src))))
	dst := buffer(C.collective_buffer(r.dest, total), total)
	collective.Collect(t, dst, apart(dst, src))
}

// collected is a type of its own so that the sum matches no reduction of the program's.
type collected int

type typed func(t *pgas.Team, r *request, dst, src []byte)

var stridedBySize = [...]typed{1: strided[uint8], 2: strided[uint16], 4: strided[uint32], 8: strided[uint64], 16: strided[wide]}

func strided[T any](t *pgas.Team, r *request, dst, src []byte) {
	collective.AllToAllStrided(t, mem.Slice[T](dst), mem.Slice[T](src), int(r.dst), int(r.sst), int(r.nelems))
}

// wide holds a long double or a REAL*16.
type wide [2]uint64

// reductions is by kind of number, and size.
var reductions = [...][17]typed{
	C.SIGNED:      {1: integers[int8](), 2: integers[int16](), 4: integers[int32](), 8: integers[int64]()},
	C.UNSIGNED:    {1: integers[uint8](), 2: integers[uint16](), 4: integers[uint32](), 8: integers[uint64]()},
	C.FLOATING:    {4: floats[float32](), 8: floats[float64]()},
	C.COMPLEX:     {8: complexes[complex64](), 16: complexes[complex128]()},
	C.LONG_DOUBLE: {16: wides(C.LONG_DOUBLE)},
	C.QUADRUPLE:   {16: wides(C.QUADRUPLE)},
}

// operators is by enum reduction_op.
type operators[T any] [C.OP_XOR + 1]collective.Op[T]

func (ops *operators[T]) reduce(t *pgas.Team, r *request, dst, src []byte) {
	switch op, dst, src := ops[r.op], mem.Slice[T](dst), mem.Slice[T](src); r.kind {
	case C.INSCAN:
		collective.Scan(t, op, dst, src)
	case C.EXSCAN:
		collective.ExScan(t, op, dst, src)
	default:
		collective.Reduce(t, op, dst, src)
	}
}

// declared has the operators recognised. They are closures, which have no name to go by.
func (ops *operators[T]) declared() typed {
	names := [...]team.Operator{
		C.OP_SUM: team.Sum, C.OP_PROD: team.Prod, C.OP_MIN: team.Min, C.OP_MAX: team.Max,
		C.OP_AND: team.And, C.OP_OR: team.Or, C.OP_XOR: team.Xor,
	}
	for i, op := range ops {
		if op != nil {
			team.DeclareOperator(op, names[i])
		}
	}
	return ops.reduce
}

func integers[T collective.Integer]() typed {
	return (&operators[T]{
		C.OP_SUM: collective.Sum[T], C.OP_PROD: collective.Prod[T], C.OP_MIN: collective.Min[T], C.OP_MAX: collective.Max[T],
		C.OP_AND: collective.And[T], C.OP_OR: collective.Or[T], C.OP_XOR: collective.Xor[T],
	}).declared()
}

func floats[T collective.Ordered]() typed {
	return (&operators[T]{C.OP_SUM: collective.Sum[T], C.OP_PROD: collective.Prod[T], C.OP_MIN: collective.Min[T], C.OP_MAX: collective.Max[T]}).declared()
}

func complexes[T collective.Number]() typed {
	return (&operators[T]{C.OP_SUM: collective.Sum[T], C.OP_PROD: collective.Prod[T]}).declared()
}

func wides(number C.enum_number) typed {
	combine := func(op C.enum_reduction_op, dst, a, b []wide) {
		C.combine_wide(number, op, pointer(dst), pointer(a), pointer(b), C.size_t(len(dst)))
	}
	return (&operators[wide]{ // each needs code of its own, to be told from the others
		C.OP_SUM:  func(dst, a, b []wide) { combine(C.OP_SUM, dst, a, b) },
		C.OP_PROD: func(dst, a, b []wide) { combine(C.OP_PROD, dst, a, b) },
		C.OP_MIN:  func(dst, a, b []wide) { combine(C.OP_MIN, dst, a, b) },
		C.OP_MAX:  func(dst, a, b []wide) { combine(C.OP_MAX, dst, a, b) },
	}).declared()
}

func pointer(s []wide) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }
