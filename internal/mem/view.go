package mem

import (
	"unsafe"

	"github.com/goshmem/goshmem/internal/inline"
)

// The mapping's layout assumes 64-bit words: elsewhere this fails to compile.
const _ = unsafe.Sizeof(uintptr(0)) - 8

// Size returns the size of a T in bytes.
func Size[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// Bytes returns the memory of s.
func Bytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*Size[T]())
}

// One returns *p as a slice of one element.
func One[T any](p *T) []T { return unsafe.Slice(p, 1) }

// Slice returns as many whole Ts as the memory of s holds.
func Slice[T any](s []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(s))), len(s)/max(Size[T](), 1))
}

// Prefix returns the n Ts that start at s[0]. It panics if s is too short for them.
func Prefix[T any](s []byte, n int) []T {
	_ = s[: n*Size[T]() : len(s)]
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(s))), n)
}

// At returns the T that starts at s[0]. It panics if s is too short for one.
func At[T any](s []byte) *T {
	_ = s[:Size[T]():len(s)]
	return (*T)(unsafe.Pointer(unsafe.SliceData(s)))
}

// As returns p as a pointer to another type, which the caller knows to be no larger.
func As[T, S any](p *S) *T { return (*T)(unsafe.Pointer(p)) }

// Address returns where s starts.
func Address[T any](s []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(s))) }

// Overlap reports whether a and b share a byte.
func Overlap[T any](a, b []T) (overlap bool) {
	inline.Inner(func() {
		size := uintptr(Size[T]())
		overlap = len(a) > 0 && len(b) > 0 &&
			Address(a) < Address(b)+uintptr(len(b))*size && Address(b) < Address(a)+uintptr(len(a))*size
	})
	return overlap
}

// Within returns the offset of part in whole, and whether it lies wholly inside.
func Within(whole, part []byte) (offset int, ok bool) {
	at := Address(part) - Address(whole)
	return int(at), at <= uintptr(len(whole)) && len(part) <= len(whole)-int(at)
}
