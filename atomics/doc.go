// Package atomics holds indivisible operations on any PE's copy of a symmetric
// variable. They are safe from any goroutine, and wake a PE that waits on it.
//
// An operation that returns a value is complete when it returns, and Swap and
// each Fetch function return the value from before. One that returns nothing may
// complete as late as the next Quiet or barrier. Neither kind orders earlier
// puts: that takes Fence.
//
// Operations are atomic with respect to each other, from whichever node, but not
// to Put. On another node, one that returns a value waits for a round trip.
package atomics

// Integer is the integer types that processors update atomically.
type Integer interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~uintptr
}

// Number is Integer and the floating-point types.
type Number interface{ Integer | ~float32 | ~float64 }
