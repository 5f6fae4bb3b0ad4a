// Package symheap is the symmetric heap: objects of which every PE has a copy,
// and the puts and gets that write and read the copies of others.
//
// Objects come from pgas.New and pgas.Make. A [Var] or an [Array] is a handle:
// a small value that names one PE's copy. That PE is its target: at first the caller,
// and On picks another, on any node. Handles are safe to use from any goroutine. Do not
// compare them with ==. The element type may be anything free of Go pointers; [Ref] is
// the pointer that means the same on every PE.
//
// # Order
//
// When a put returns, its source may be reused; a put to one's own copy is then
// complete. Other puts may arrive in any order, and at any time up to the next
// Quiet or barrier. To tell a peer that data is there, use [Array.PutSignal], or
// call Fence between the data and a flag. A get is complete when it returns.
//
// # Lifetimes
//
// The garbage collector never frees symmetric memory: pgas.Free does. Any use of
// a handle after that panics. Slices and pointers from Local and Direct cannot be
// checked, and must not be used after Free, Realloc or the last Finalize.
//
// # Misuse
//
// A bad index, PE, length or stride, and a freed or zero handle, panic with the
// call and the values before any byte is written.
package symheap
