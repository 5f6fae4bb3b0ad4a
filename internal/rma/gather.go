package rma

import (
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
)

// This file reads scattered elements of an array with one request for many. The record's
// body is its operands, of which the first is the size of an element, and then the indices.

// MaxGathered is the largest element that StartGather takes.
const MaxGathered = 1 << 10

// StartGather starts to fill dst with the elements of src, on another node, that indices
// selects. It is complete by the next FinishReads, and until then keeps both slices.
func (e *Endpoint) StartGather(pe int, dst, src []byte, indices []int) {
	offset, size := e.mustOffset(src), len(dst)/len(indices)
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peer(pe)
	for part := range slices.Chunk(indices, (maxBody-operandsSize)/max(size, 8)) {
		h := header{kind: gatherRecord, size: uint32(operandsSize + 8*len(part)), offset: offset}
		e.ask(p, request{header: h, operands: operands{value: uint64(size)}, indices: part, dst: dst[:size*len(part)]})
		dst = dst[size*len(part):]
		e.throttle(p)
	}
	e.flush() // the caller may go on to other PEs
}

const operandsSize = 16

// answerGather replies to a gather record, and reports whether it was valid.
func (e *Endpoint) answerGather(p *peer, offset int, body []byte) bool {
	if len(body) <= operandsSize {
		return false
	}
	size, indices := int(mem.At[operands](body).value), mem.Slice[int](body[operandsSize:])
	if size < 1 || size > MaxGathered || size*len(indices) > maxBody {
		return false
	}
	mem.FullFence() // the reply confirms all earlier records
	reply := e.record(p, header{kind: replyRecord, size: uint32(size * len(indices))})
	for k, i := range indices {
		element := e.resolve(offset+i*size, size)
		if element == nil {
			return false
		}
		move(reply[k*size:][:size], element)
	}
	return true
}
