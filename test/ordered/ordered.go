//go:build long

// Package ordered is compiled for arm64 by a test, which looks for the barrier
// that must follow each transfer's loads.
package ordered

import "github.com/goshmem/goshmem/symheap"

// Word gets 8 aligned bytes.
func Word(v symheap.Var[float64]) float64 { return v.Get() }

// Narrow gets 4 aligned bytes.
func Narrow(v symheap.Var[int32]) int32 { return v.Get() }

// Byte gets less than Go's atomics can.
func Byte(v symheap.Var[bool]) bool { return v.Get() }

// Unaligned gets 8 bytes that a load-acquire could fault on.
func Unaligned(v symheap.Var[[8]byte]) [8]byte { return v.Get() }

// Wide gets several words.
func Wide(v symheap.Var[[3]int]) [3]int { return v.Get() }

// Bulk instantiates the transfers of arrays.
func Bulk(a symheap.Array[int], buf []int) { a.Get(buf) }
