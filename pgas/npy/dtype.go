package npy

import (
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"strings"

	"github.com/goshmem/goshmem/internal/mem"
)

// dtype is an element type.
type dtype struct {
	kind      byte // NumPy's letter for it
	size      int  // in bytes
	bigEndian bool
}

// typeNames has the types that Go and NumPy share. They call them by the same names.
var typeNames = map[string]string{
	"b1": "bool",
	"i1": "int8", "i2": "int16", "i4": "int32", "i8": "int64",
	"u1": "uint8", "u2": "uint16", "u4": "uint32", "u8": "uint64",
	"f4": "float32", "f8": "float64", "c8": "complex64", "c16": "complex128",
}

func dtypeOf[T any]() (dtype, error) {
	t, d := reflect.TypeFor[T](), dtype{size: mem.Size[T]()}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		d.kind = 'b'
	case zero.CanInt():
		d.kind = 'i'
	case zero.CanUint():
		d.kind = 'u'
	case zero.CanFloat():
		d.kind = 'f'
	case zero.CanComplex():
		d.kind = 'c'
	default:
		return dtype{}, fmt.Errorf("the element type %v is not a bool, an integer, a float or a complex: %w", t, errors.ErrUnsupported)
	}
	return d, nil
}

// parseDtype reads a type as a header gives it, such as <f8.
func parseDtype(descr string) (d dtype, err error) {
	code := descr
	if code != "" && strings.Contains("<>|=", code[:1]) {
		d.bigEndian, code = code[0] == '>', code[1:]
	}
	if typeNames[code] == "" {
		return dtype{}, errOtherElements(fmt.Sprintf("%s of type %.40q", otherKind(code), descr))
	}
	_, err = fmt.Sscanf(code, "%c%d", &d.kind, &d.size)
	return d, err
}

func otherKind(code string) string {
	switch code {
	case "f2", "f12", "f16", "c24", "c32":
		return "half or extended precision numbers"
	}
	switch code[:min(len(code), 1)] {
	case "O":
		return "Python objects"
	case "S", "U":
		return "strings"
	case "M", "m":
		return "times"
	}
	return "elements"
}

func errOtherElements(what string) error {
	return fmt.Errorf("it holds %s, which cannot be loaded: save an array of bools, integers, float32, float64, complex64 or complex128: %w", what, errors.ErrUnsupported)
}

func (d dtype) code() string { return fmt.Sprintf("%c%d", d.kind, d.size) }

func (d dtype) String() string { return typeNames[d.code()] }

// descr returns the type as NumPy writes it on a little-endian machine.
func (d dtype) descr() string {
	if d.size == 1 {
		return "|" + d.code()
	}
	return "<" + d.code()
}

// toNative turns a file's elements into Go's, in place. It leaves zeros as they are.
// The machine is little-endian, since pario works on no other.
func (d dtype) toNative(elements []byte) {
	word := d.size
	if d.kind == 'c' { // two floats
		word /= 2
	}
	switch {
	case d.kind == 'b': // NumPy takes any other byte than 0 as true, and Go only 1
		apply(elements, func(b byte) byte { return min(b, 1) })
	case !d.bigEndian:
	case word == 2:
		apply(mem.Slice[uint16](elements), bits.ReverseBytes16)
	case word == 4:
		apply(mem.Slice[uint32](elements), bits.ReverseBytes32)
	case word == 8:
		apply(mem.Slice[uint64](elements), bits.ReverseBytes64)
	}
}

func apply[W any](words []W, f func(W) W) {
	for i, w := range words {
		words[i] = f(w)
	}
}
