// Package raw views memory of one pointer-free type as another, so that the
// packages above it need no unsafe of their own.
package raw

import "unsafe"

// The mapping's layout assumes 64-bit words: elsewhere this fails to compile.
const _ = unsafe.Sizeof(uintptr(0)) - 8

// Size returns the size of a T in bytes.
func Size[T any]() int {
	var x *T
	return int(unsafe.Sizeof(*x))
}

// Bytes returns the memory of s.
func Bytes[T any](s []T) []byte { return Slice[byte](s) }

// One returns *p as a slice of one element.
func One[T any](p *T) []T { return unsafe.Slice(p, 1) }

// Slice returns as many whole Ts as the memory of s holds.
func Slice[T, S any](s []S) []T {
	n := len(s) * Size[S]() / max(Size[T](), 1)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(s))), n)
}

// At returns the T that starts at s[0]. It panics if s is too short for one.
func At[T, S any](s []S) *T {
	_ = Bytes(s)[: Size[T]() : len(s)*Size[S]()]
	return (*T)(unsafe.Pointer(unsafe.SliceData(s)))
}

// As returns p as a pointer to another type, which the caller knows to be no larger.
func As[T, S any](p *S) *T { return (*T)(unsafe.Pointer(p)) }

// Address returns where s starts.
func Address[T any](s []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(s))) }

// Overlap reports whether a and b share a byte.
func Overlap(a, b []byte) bool {
	return len(a) > 0 && len(b) > 0 &&
		Address(a) < Address(b)+uintptr(len(b)) && Address(b) < Address(a)+uintptr(len(a))
}

// Within returns the offset of part in whole, and whether it lies wholly inside.
func Within(whole, part []byte) (offset int, ok bool) {
	at := Address(part) - Address(whole)
	return int(at), at <= uintptr(len(whole)) && len(part) <= len(whole)-int(at)
}
