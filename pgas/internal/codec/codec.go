// Package codec turns Go values into bytes that another PE of the job can decode.
//
// A value is of a type free of pointers, a type that marshals itself to binary, or
// a string, slice, map, array or struct of values. The encoding carries no type
// and uses the machine's byte order, so both sides must first agree on [Codec.Layout].
//
// encoding/gob would not do: it skips unexported fields, and confuses nil with empty.
package codec

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
)

const (
	// MaxSize is the most bytes that one value's encoding may take.
	MaxSize = 2 << 30
	// MaxDepth is how deeply slices and maps may nest. It stops a value that contains itself.
	MaxDepth = 10000
)

// The errors of encoding and decoding, beside those of a type's own methods.
var (
	ErrTooLarge = errors.New("the value takes more than the limit of 2 GiB; send it in parts")
	ErrTooDeep  = fmt.Errorf("the value contains itself, or nests slices and maps more than %d deep", MaxDepth)
	ErrCorrupt  = errors.New("the encoded value is corrupt")
)

// Codec encodes and decodes Ts. It is safe from any goroutine.
type Codec[T any] struct{ *root }

type root struct {
	*plan
	layout   uint64
	marshals bool
}

var (
	roots sync.Map             // reflect.Type to *root
	last  atomic.Pointer[root] // spares a loop of short collectives the look-up
)

// For returns the codec of T. If T is no value, it panics in the name of call.
func For[T any](call string) Codec[T] {
	t, r := reflect.TypeFor[T](), last.Load()
	if r == nil || r.typ != t {
		r = rootOf(call, t)
		last.Store(r)
	}
	return Codec[T]{r}
}

func rootOf(call string, t reflect.Type) *root {
	if found, ok := roots.Load(t); ok {
		return found.(*root)
	}
	pl := newPlanner()
	p, err := pl.plan(t, t.String())
	if err != nil {
		panic(fmt.Sprintf("%s: type %v cannot be sent: %v", call, t, err))
	}
	found, _ := roots.LoadOrStore(t, &root{p, pl.layout.Sum64(), pl.marshals})
	return found.(*root)
}

// String returns the name of the type.
func (r *root) String() string { return r.typ.String() }

// Layout returns a hash of the type's name and structure, the same in every process.
func (r *root) Layout() uint64 { return r.layout }

// Flat reports whether the type is free of pointers, so that its encoding is its memory.
func (r *root) Flat() bool { return r.form == flat }

// Marshals reports whether any part of the type marshals itself. A decoded copy of
// such a value need not be == to the original, nor to another copy.
func (r *root) Marshals() bool { return r.marshals }

// Append appends the encoding of *v to buf. On an error it returns buf as it was.
func (c Codec[T]) Append(buf []byte, v *T) ([]byte, error) {
	e := encoder{buf: buf, limit: len(buf) + MaxSize}
	if err := e.value(c.plan, addressOf(v)); err != nil {
		return buf, err
	}
	return e.buf, nil
}

// Decode sets *v to the value at the start of data, and returns the rest of data.
// The value shares no memory with data, nor with what *v held.
func (c Codec[T]) Decode(data []byte, v *T) (rest []byte, err error) {
	var zero T
	*v = zero
	d := decoder{data: data, budget: len(data)}
	err = d.value(c.plan, addressOf(v))
	return d.data, err
}

// MustDecode is Decode, except that it panics in the name of call.
func (c Codec[T]) MustDecode(call string, data []byte, v *T) (rest []byte) {
	rest, err := c.Decode(data, v)
	if err != nil {
		panic(fmt.Sprintf("%s: cannot receive a %v: %v", call, c, err))
	}
	return rest
}

// AppendKey appends bytes that identify a comparable value: they are the same in
// every process for values that are ==. They cannot be decoded.
func (c Codec[T]) AppendKey(buf []byte, v *T) ([]byte, error) {
	e := encoder{buf: buf, limit: len(buf) + MaxSize}
	if err := e.key(c.plan, addressOf(v)); err != nil {
		return buf, err
	}
	return e.buf, nil
}

// KeyMemory returns the bytes that == compares, for a string or a type that is
// compared bit by bit. They must not be changed. For other types ok is false.
func (c Codec[T]) KeyMemory(v *T) (memory []byte, ok bool) {
	if c.form == text {
		return stringBytes(*as[string](addressOf(v))), true
	}
	if c.bitwise {
		return addressOf(v).bytes(c.size), true
	}
	return nil, false
}
