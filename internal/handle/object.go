// Package handle implements symheap's Var and Array, and describes their element
// types. The public types are defined as the ones here, so the library's other
// packages convert between them at no cost, while users see no field.
package handle

import (
	"fmt"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
)

// Object is one allocation as this PE knows it. It lies in the Go heap, so a
// handle can always tell that it was freed.
type Object struct {
	Shape
	Place

	// direct is a table of the PEs whose copy loads and stores reach: those on this node,
	// and none after Free. So a put or get makes one test for both.
	direct atomic.Pointer[bool]
}

var nowhere [rma.MaxPEs]bool

// Shape is what was asked for.
type Shape struct {
	Type  *Type
	Len   int
	Align int
	IsVar bool

	PerNode  bool // a node has one copy, which is every one of its PEs'
	Internal bool // the library's own, which the heap's cap leaves out
}

// Place is where it lies.
type Place struct {
	RMA         *rma.Endpoint
	PEs, Stride int // the stride is 0 for a per-node object
	Eventcounts park.EventcountRow
	OwnPE       int
	Own         []byte      // this PE's copy; its capacity is never 0
	Block       alloc.Block // within each PE's heap, or past its end for one in the node heap
	Serial      int         // counts the job's allocations, from 1
}

// NewObject returns a live object.
func NewObject(shape Shape, place Place) *Object {
	o := &Object{Shape: shape, Place: place}
	o.direct.Store(&place.RMA.LocalPEs()[0])
	return o
}

// End makes the object's handles unusable, and reports whether they were usable.
func (o *Object) End() bool { return o.direct.Swap(&nowhere[0]) != &nowhere[0] }

// Live reports whether the object may be used.
func (o *Object) Live() bool { return o != nil && o.direct.Load() != &nowhere[0] }

func (s Shape) String() string {
	if s.IsVar {
		return fmt.Sprintf("Var[%s]", s.Type.Name)
	}
	return fmt.Sprintf("Array[%s] of %d", s.Type.Name, s.Len)
}

// Describe says what a handle on a part of the object refers to, for its String method.
func Describe[T any](v Var[T], part string) string {
	o := v.obj
	switch {
	case o == nil:
		return "zero " + part
	case !o.Live():
		return fmt.Sprintf("%s on PE %d (object %d, freed)", part, v.pe, o.Serial)
	case part != o.String():
		return fmt.Sprintf("%s on PE %d (object %d, at byte %d of the %v)", part, v.pe, o.Serial, v.Offset(), o.Shape)
	}
	return fmt.Sprintf("%s on PE %d (object %d)", part, v.pe, o.Serial)
}

// Unusable is the panic for an object that is not live.
//
//go:noinline
func (o *Object) Unusable(call string) string {
	if o == nil {
		return call + ": zero handle; get one from pgas.New or pgas.Make"
	}
	return fmt.Sprintf("%s: use of a freed %v", call, o.Shape)
}

//go:noinline
func (o *Object) badPE(pe int) string {
	if o == nil {
		return o.Unusable("symheap: On")
	}
	return fmt.Sprintf("symheap: On(%d): no such PE in a job of %d", pe, o.PEs)
}

//go:noinline
func (o *Object) notOwn(call string, pe int) string {
	return fmt.Sprintf("%s: the handle is aimed at PE %d, and must be at the caller, PE %d", call, pe, o.OwnPE)
}
