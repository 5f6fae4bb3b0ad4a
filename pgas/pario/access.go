package pario

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/mem"
)

// Access is a way to read or write a file. It is a small value: build one for a
// single call, or keep it.
type Access[T any] struct {
	file     *file
	position position
	offset   int
	together bool
	memory   Layout
}

type position int

const (
	explicit position = iota
	ownPointer
	sharedPointer
	ordered
)

// At accesses the view from an offset on, and moves no pointer.
func (f *File[T]) At(offset int64) Access[T] {
	if offset < 0 {
		panic(fmt.Sprintf("pario: At(%d): negative offset", offset))
	}
	return f.at(offset)
}

func (f *File[T]) at(offset int64) Access[T] { return Access[T]{file: f.file, offset: int(offset)} }

// Own accesses the view at the caller's own pointer, which moves on as the access starts.
func (f *File[T]) Own() Access[T] { return Access[T]{file: f.file, position: ownPointer} }

// Shared accesses the view at the pointer that all members share. That moves on
// atomically, so accesses never overlap if all members have the same view.
func (f *File[T]) Shared() Access[T] { return Access[T]{file: f.file, position: sharedPointer} }

// Ordered is Shared().Together(), with the members' parts in rank order.
func (f *File[T]) Ordered() Access[T] { return Access[T]{file: f.file, position: ordered}.Together() }

// Together makes the access a collective call. Lengths may differ, and be 0.
func (a Access[T]) Together() Access[T] {
	a.together = true
	return a
}

// Memory makes the access use only the elements of its buffer that l picks, such
// as the inside of a block that has a halo.
func (a Access[T]) Memory(l Layout) Access[T] {
	a.memory = l
	return a
}

// Read fills buf from the file, and returns how many elements it read.
func (a Access[T]) Read(buf []T) (int, error) { return a.prepare(reading, buf).run() }

// Write writes buf to the file, and returns how many elements it wrote.
func (a Access[T]) Write(buf []T) (int, error) { return a.prepare(writing, buf).run() }

// StartRead starts a Read. Leave buf alone until the request is complete.
func (a Access[T]) StartRead(buf []T) *Request { return start(a.prepare(reading, buf)) }

// StartWrite starts a Write. Leave buf unchanged until the request is complete.
func (a Access[T]) StartWrite(buf []T) *Request { return start(a.prepare(writing, buf)) }

func (a Access[T]) prepare(d *direction, buf []T) *transfer {
	if a.file == nil {
		panic("pario: zero Access; get one from a File")
	}
	x := &transfer{file: a.file, direction: d, position: a.position, together: a.together, buf: mem.Bytes(buf), memory: a.memory.inBytes(mem.Size[T](), 0)}
	x.prepare(a.offset)
	return x
}

// Read is f.Own().Read.
func (f *File[T]) Read(buf []T) (int, error) { return f.Own().Read(buf) }

// Write is f.Own().Write.
func (f *File[T]) Write(buf []T) (int, error) { return f.Own().Write(buf) }

// ReadAt is f.At(offset).Read, except that a negative offset is an error.
func (f *File[T]) ReadAt(buf []T, offset int64) (int, error) { return f.at(offset).Read(buf) }

// WriteAt is f.At(offset).Write, except that a negative offset is an error.
func (f *File[T]) WriteAt(buf []T, offset int64) (int, error) { return f.at(offset).Write(buf) }
