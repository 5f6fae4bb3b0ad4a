package rma

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/mem"
)

// This file works on scattered elements of an array, with one record for many. The record's
// body is the indices, and then the values if it writes. In each operation the target is the
// whole array, and the elements are as long as the buffer divided by the count of indices.

// MaxElement is the largest element that these operations take.
const MaxElement = 1 << 10

// A part is short enough that the target works on one while the next travels.
const maxVectorPart = 48 << 10

// shape is a vector record's value: how many elements, and their size.
type shape uint64

func newShape(count, size int) shape { return shape(count)<<16 | shape(size) }
func (s shape) count() int           { return int(uint32(s >> 16)) }
func (s shape) size() int            { return int(uint16(s)) }

func (s shape) bodySize(k kind) uint64 {
	if k == gatherRecord {
		return uint64(s.count() * wordSize)
	}
	return uint64(s.count() * (wordSize + s.size()))
}

// GatherNBI fills dst with the elements that indices selects, by the next Complete.
func (e *Endpoint) GatherNBI(dst []byte, t Target, indices []int) {
	size := len(dst) / len(indices)
	if e.local[t.PE] {
		gather(dst, t.Memory, indices, size)
		return
	}
	r := e.locate(&t)
	p := e.lockFor(r.pe)
	defer e.mu.Unlock()
	for len(indices) > 0 {
		n := min(len(indices), maxVectorPart/max(size, wordSize))
		e.throttle(p)
		copy(e.record(p, newHead(gatherRecord, 0, r.offset), uint64(newShape(n, size)), n*wordSize), mem.Bytes(indices[:n]))
		e.ask(p, dst[:n*size], recordSize+n*size)
		dst, indices = dst[n*size:], indices[n:]
	}
	e.flush() // the caller may go on to other PEs
}

// Scatter is a Put of each element of src, to the one that indices selects.
func (e *Endpoint) Scatter(t Target, src []byte, indices []int) {
	if e.local[t.PE] {
		scatter(t.Memory, src, indices, len(src)/len(indices))
		t.wake()
		return
	}
	e.writeVector(e.locate(&t), scatterRecord, 0, src, indices)
}

// Combine is an Update with each element of src as the operand, on the one that indices selects.
func (e *Endpoint) Combine(t Target, src []byte, indices []int, op Op, number Number) {
	a := Atomic{Op: op, Number: number}
	if e.local[t.PE] {
		combine(t.Memory, src, indices, a)
		t.wake()
		return
	}
	e.writeVector(e.locate(&t), combineRecord, a.code(), src, indices)
}

func (e *Endpoint) writeVector(r remote, k kind, argument uint8, src []byte, indices []int) {
	size, h := len(src)/len(indices), newHead(k, argument, r.offset)
	p := e.lockFor(r.pe)
	defer e.mu.Unlock()
	for len(indices) > 0 {
		n := min(len(indices), maxVectorPart/(wordSize+size))
		e.throttle(p)
		var body []byte
		if e.holds(r) {
			body = make([]byte, n*(wordSize+size))
		} else {
			body = e.record(p, h, uint64(newShape(n, size)), n*(wordSize+size))
		}
		copy(body, mem.Bytes(indices[:n]))
		copy(body[n*wordSize:], src)
		if e.holds(r) {
			e.holdRecord(p, r, h, uint64(newShape(n, size)), body)
		} else {
			e.wrote(p, r)
		}
		src, indices = src[n*size:], indices[n:]
	}
}

// applyVector reports whether the record was valid. The array runs to the end of its region.
func (e *Endpoint) applyVector(from int, array []byte, r *record, body []byte) bool {
	count, size := shape(r.value).count(), shape(r.value).size()
	if size < 1 || size > MaxElement || count*size > maxBody {
		return false
	}
	indices, values, length := mem.Prefix[int](body, count), body[count*wordSize:], len(array)/size
	for _, i := range indices {
		if uint(i) >= uint(length) {
			return false
		}
	}
	mem.FullFence() // after the earlier records, which a reply also confirms
	switch r.head.kind() {
	case gatherRecord:
		gather(e.reply(e.peer(from), count*size), array, indices, size)
	case scatterRecord:
		scatter(array, values, indices, size)
	default:
		a := atomicOf(r.head.argument())
		if !a.valid() || size != a.Number.size() || r.head.offset()%size != 0 {
			return false
		}
		combine(array, values, indices, a)
	}
	return true
}

// Words have loops of their own. The fewer instructions a loop has, the more of its cache
// misses the processor overlaps.

func gather(dst, array []byte, indices []int, size int) {
	if size == wordSize {
		dst, array := mem.Prefix[uint64](dst, len(indices)), mem.Slice[uint64](array)
		for k, i := range indices {
			dst[k] = array[i]
		}
		return
	}
	for k, i := range indices {
		move(dst[k*size:][:size], array[i*size:][:size])
	}
}

func scatter(array, src []byte, indices []int, size int) {
	if size == wordSize {
		src, array := mem.Prefix[uint64](src, len(indices)), mem.Slice[uint64](array)
		for k, i := range indices {
			array[i] = src[k]
		}
		return
	}
	for k, i := range indices {
		move(array[i*size:][:size], src[k*size:][:size])
	}
}

func combine(array, src []byte, indices []int, a Atomic) {
	const lookAhead = 16 // an atomic waits for its cache miss, and a core keeps about this many in flight
	size := a.Number.size()
	for k, i := range indices {
		if k+lookAhead < len(indices) {
			mem.PrefetchForWrite(&array[indices[k+lookAhead]*size])
		}
		if a.Op == Add && (a.Number == Int64 || a.Number == Uint64) {
			atomic.AddUint64(mem.At[uint64](array[i*wordSize:]), *mem.At[uint64](src[k*wordSize:]))
			continue
		}
		a.Value = a.Number.load(src[k*size:])
		a.apply(array[i*size:][:size])
	}
}
