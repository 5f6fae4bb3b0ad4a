package handle

import (
	"fmt"
	"hash/fnv"
	"io"
	"reflect"
	"sync"
)

// Type is a type free of Go pointers.
type Type struct {
	pointer     any // a nil *T
	Name        string
	Size, Align int
	Hash        uint64 // of name and layout: the same in every process
}

var known sync.Map // reflect.Type to *Type

// TypeOf describes T. If T holds a pointer, it panics in the name of call.
func TypeOf[T any](call string) *Type {
	t := reflect.TypeFor[T]()
	if found, ok := known.Load(t); ok {
		return found.(*Type)
	}
	hash := fnv.New64a()
	if pointer := writeLayout(hash, t, t.String()); pointer != "" {
		panic(fmt.Sprintf("%s: type %v holds a Go pointer (%s), which means nothing to another process; "+
			"use fixed-size arrays and pgas.Ref, or send strings, slices and maps with dist.Map or dist.Mailbox",
			call, t, pointer))
	}
	found, _ := known.LoadOrStore(t, &Type{(*T)(nil), t.String(), int(t.Size()), t.Align(), hash.Sum64()})
	return found.(*Type)
}

// IsType reports whether t describes T. It is far cheaper than TypeOf, and false for nil.
func IsType[T any](t *Type) (ok bool) {
	if t != nil {
		_, ok = t.pointer.(*T)
	}
	return ok
}

// writeLayout writes the structure of t to w, and names the first pointer in it.
func writeLayout(w io.Writer, t reflect.Type, path string) (pointer string) {
	_, _ = fmt.Fprintln(w, t, t.Kind(), t.Size(), t.Align())
	switch t.Kind() {
	case reflect.Array:
		return writeLayout(w, t.Elem(), path+"[i]")
	case reflect.Struct:
		for field := range t.Fields() {
			if pointer := writeLayout(w, field.Type, path+"."+field.Name); pointer != "" {
				return pointer
			}
		}
	case reflect.Pointer, reflect.UnsafePointer, reflect.Slice, reflect.String,
		reflect.Map, reflect.Chan, reflect.Func, reflect.Interface:
		return fmt.Sprintf("%s is of kind %v", path, t.Kind())
	}
	return ""
}
