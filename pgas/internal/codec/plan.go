package codec

import (
	"encoding"
	"fmt"
	"hash"
	"hash/fnv"
	"reflect"
)

// form is the way in which a type is encoded.
type form int

const (
	flat      form = iota // its memory, padding included
	text                  // length, bytes
	slice                 // 0 for nil, or else length+1 and the elements
	goMap                 // 0 for nil, or else length+1 and the pairs
	array                 // the elements, or a zero byte if there are none
	structure             // the fields
	marshaled             // length, the bytes from MarshalBinary
)

// plan is what reflection has to say about a type, worked out once.
type plan struct {
	typ       reflect.Type
	form      form
	size      int // in memory
	least     int // the shortest encoding, which is 0 only for a flat type
	key, elem *plan
	fields    []field
	bitwise   bool // values are == exactly when their memory is equal
}

type field struct {
	*plan
	offset int
	blank  bool // named _, so == ignores it
}

// planner makes the plans of a type and of all that it contains.
type planner struct {
	plans    map[reflect.Type]*plan
	layout   hash.Hash64
	marshals bool
}

func newPlanner() *planner { return &planner{plans: map[reflect.Type]*plan{}, layout: fnv.New64a()} }

// plan returns the plan for t, which an error calls path. A recursive type meets
// its own plan half made, so only the fields that are set first may be read here.
func (pl *planner) plan(t reflect.Type, path string) (p *plan, err error) {
	_, _ = fmt.Fprintln(pl.layout, t, t.Kind(), t.Size()) // a hash never fails
	if known := pl.plans[t]; known != nil {
		return known, nil
	}
	form, ok := formOf(t)
	if !ok {
		return nil, fmt.Errorf("%s is %s, which means nothing to another process; send what it stands for, or give the type MarshalBinary and UnmarshalBinary methods",
			path, kindNames[t.Kind()])
	}
	p = &plan{typ: t, form: form, size: int(t.Size()), least: leastSize(t), bitwise: isBitwise(t)}
	pl.plans[t] = p
	switch kind := t.Kind(); {
	case form == marshaled:
		pl.marshals = true
	case kind == reflect.Slice, kind == reflect.Array:
		p.elem, err = pl.plan(t.Elem(), path+"[i]")
	case kind == reflect.Map:
		if p.key, err = pl.plan(t.Key(), "a key of "+path); err != nil {
			return nil, err
		}
		p.elem, err = pl.plan(t.Elem(), path+"[k]")
	case kind == reflect.Struct:
		for f := range t.Fields() {
			part, err := pl.plan(f.Type, path+"."+f.Name)
			if err != nil {
				return nil, err
			}
			p.fields = append(p.fields, field{part, int(f.Offset), f.Name == "_"})
		}
	}
	return p, err
}

// kindNames has the kinds that cannot be sent.
var kindNames = map[reflect.Kind]string{
	reflect.Pointer:       "a pointer",
	reflect.UnsafePointer: "an unsafe pointer",
	reflect.Interface:     "an interface",
	reflect.Chan:          "a channel",
	reflect.Func:          "a function",
}

var forms = map[reflect.Kind]form{
	reflect.String: text, reflect.Slice: slice, reflect.Map: goMap, reflect.Array: array, reflect.Struct: structure,
}

func formOf(t reflect.Type) (f form, ok bool) {
	switch {
	case isFlat(t):
		return flat, true
	case marshalsItself(t):
		return marshaled, true
	}
	f, ok = forms[t.Kind()]
	return f, ok
}

func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isFlat(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if !isFlat(f.Type) {
				return false
			}
		}
		return true
	}
	return reflect.Bool <= t.Kind() && t.Kind() <= reflect.Complex128
}

func isBitwise(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isBitwise(t.Elem())
	case reflect.Struct:
		padding := t.Size()
		for f := range t.Fields() {
			if f.Name == "_" || !isBitwise(f.Type) {
				return false
			}
			padding -= f.Type.Size()
		}
		return padding == 0
	}
	return reflect.Bool <= t.Kind() && t.Kind() <= reflect.Uintptr
}

var (
	marshaler   = reflect.TypeFor[encoding.BinaryMarshaler]()
	unmarshaler = reflect.TypeFor[encoding.BinaryUnmarshaler]()
)

// marshalsItself is false for a struct that embeds a type with either method, as
// struct{ time.Time; N int } does. The promoted method would drop the other fields,
// and reflection cannot tell it from one that the struct declares.
func marshalsItself(t reflect.Type) bool {
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if f.Anonymous && (hasMethod(f.Type, marshaler) || hasMethod(f.Type, unmarshaler)) {
				return false
			}
		}
	}
	return reflect.PointerTo(t).Implements(marshaler) && reflect.PointerTo(t).Implements(unmarshaler)
}

func hasMethod(t, method reflect.Type) bool {
	return t.Implements(method) || reflect.PointerTo(t).Implements(method)
}

func leastSize(t reflect.Type) (size int) {
	switch form, _ := formOf(t); form {
	case flat:
		return int(t.Size())
	case array:
		size = t.Len() * leastSize(t.Elem())
	case structure:
		for f := range t.Fields() {
			size += leastSize(f.Type)
		}
	}
	return max(size, 1)
}
