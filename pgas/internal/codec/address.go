package codec

import (
	"reflect"
	"unsafe"
)

// address is where a value lies, whose type a plan gives. Going by address reaches
// unexported fields, which package reflect refuses to set.
type address struct{ pointer unsafe.Pointer }

func addressOf[T any](v *T) address { return address{unsafe.Pointer(v)} }

// as returns the value at a, which must be laid out as a T.
func as[T any](a address) *T { return (*T)(a.pointer) }

func (a address) plus(offset int) address { return address{unsafe.Add(a.pointer, offset)} }

// bytes returns memory that holds no pointer.
func (a address) bytes(n int) []byte { return unsafe.Slice((*byte)(a.pointer), n) }

// elements returns the first element and the length of the slice at a. The
// address is the zero address if the slice is nil.
func (a address) elements() (first address, n int) {
	header := *as[[]struct{}](a)
	return addressOf(unsafe.SliceData(header)), len(header)
}

// reflected returns a pointer to the value at a.
func (a address) reflected(p *plan) reflect.Value { return reflect.NewAt(p.typ, a.pointer) }

// newVariable returns a new zero value, and its address.
func newVariable(p *plan) (reflect.Value, address) {
	v := reflect.New(p.typ)
	return v.Elem(), address{v.UnsafePointer()}
}

// stringBytes returns the memory of s, which must not be changed.
func stringBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
