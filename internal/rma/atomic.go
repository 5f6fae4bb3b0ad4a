package rma

import (
	"math"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/mem"
)

// Atomic is an indivisible operation on a word. Operands are the bits of their values.
type Atomic struct {
	Op             Op
	Number         Number
	Value, Compare uint64
}

// Op is what an Atomic does.
type Op uint8

// The operations. Only CompareSwap uses Atomic.Compare.
const (
	Load Op = iota
	Swap
	CompareSwap
	Add
	And
	Or
	Xor
	Min
	Max
	ops
)

// Number is the type of an Atomic's word.
type Number uint8

// The types. The wide ones are even.
const (
	Uint64 Number = iota
	Uint32
	Int64
	Int32
	Float64
	Float32
	numbers
)

// NumberOf returns the Number of a type of 4 or 8 bytes.
func NumberOf[T ~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~uintptr | ~float32 | ~float64]() Number {
	n := Uint64
	switch one := T(1); {
	case one/2 != 0:
		n = Float64
	case -one < 0:
		n = Int64
	}
	if mem.Size[T]() == 4 {
		n++
	}
	return n
}

func (n Number) size() int { return 8 >> (n & 1) }

func (n Number) load(word []byte) uint64 {
	if n.size() == 4 {
		return uint64(*mem.At[uint32](word))
	}
	return *mem.At[uint64](word)
}

func (n Number) store(word []byte, bits uint64) {
	if n.size() == 4 {
		*mem.At[uint32](word) = uint32(bits)
	} else {
		*mem.At[uint64](word) = bits
	}
}

// code is how a record names an Atomic, apart from its operands.
func (a Atomic) code() uint8 { return uint8(a.Op)<<4 | uint8(a.Number) }

func atomicOf(code uint8) Atomic { return Atomic{Op: Op(code >> 4), Number: Number(code & 15)} }

func (a Atomic) valid() bool { return a.Op < ops && a.Number < numbers }

// apply carries out the operation on this node, and returns the old value.
func (a Atomic) apply(word []byte) (old uint64) {
	if len(word) == 4 {
		return update(a, mem.At[uint32](word), atomic.LoadUint32, atomic.CompareAndSwapUint32)
	}
	return a.applyTo(mem.At[uint64](word))
}

func (a Atomic) applyTo(word *uint64) (old uint64) {
	switch { // the commonest need no loop
	case a.Op == Swap:
		return atomic.SwapUint64(word, a.Value)
	case a.Op == Add && a.Number != Float64:
		return atomic.AddUint64(word, a.Value) - a.Value
	}
	return update(a, word, atomic.LoadUint64, atomic.CompareAndSwapUint64)
}

func update[W uint32 | uint64](a Atomic, word *W, load func(*W) W, compareAndSwap func(*W, W, W) bool) uint64 {
	for {
		old := load(word)
		if a.Op == Load || a.Op == CompareSwap && old != W(a.Compare) || compareAndSwap(word, old, W(a.next(uint64(old)))) {
			return uint64(old)
		}
	}
}

// next returns the bits that take the place of old.
func (a Atomic) next(old uint64) uint64 {
	switch a.Op {
	case Swap, CompareSwap:
		return a.Value
	case And:
		return old & a.Value
	case Or:
		return old | a.Value
	case Xor:
		return old ^ a.Value
	}
	switch a.Number {
	case Uint32:
		return uint64(arithmetic(a.Op, uint32(old), uint32(a.Value)))
	case Int32:
		return uint64(arithmetic(a.Op, int32(old), int32(a.Value)))
	case Int64:
		return uint64(arithmetic(a.Op, int64(old), int64(a.Value)))
	case Float32:
		return uint64(math.Float32bits(arithmetic(a.Op, math.Float32frombits(uint32(old)), math.Float32frombits(uint32(a.Value)))))
	case Float64:
		return math.Float64bits(arithmetic(a.Op, math.Float64frombits(old), math.Float64frombits(a.Value)))
	}
	return arithmetic(a.Op, old, a.Value)
}

func arithmetic[T int32 | uint32 | int64 | uint64 | float32 | float64](op Op, old, x T) T {
	switch op {
	case Min:
		return min(old, x)
	case Max:
		return max(old, x)
	}
	return old + x
}
