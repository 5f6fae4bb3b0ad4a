package rma

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// A packet is a run of records. A record is a header and a body, padded to 8 bytes.
type header struct {
	kind   kind
	op     Op
	number Number
	_      uint8
	size   uint32
	offset int
}

const (
	headerSize = 16
	maxBody    = MaxPacket - 4<<10 // a multiple of the page size, with room for a header
)

type kind uint8

const (
	putRecord    kind = iota // the body is size bytes to store at offset
	getRecord                // asks for size bytes at offset; with none, only for the reply
	updateRecord             // an atomic on the word at offset; the body is its operands
	fetchRecord              // the same, and asks for the old value
	replyRecord              // the body answers the oldest unanswered request
	notifyRecord             // the eventcount at offset, whose futex word is size bytes on
	gatherRecord             // asks for scattered elements of the array at offset: see gather.go
	kinds
)

// operands is the body of an atomic.
type operands struct{ value, compare uint64 }

func (h *header) bodySize() int {
	switch h.kind {
	case putRecord, replyRecord, gatherRecord:
		return int(h.size)
	case updateRecord, fetchRecord:
		return mem.Size[operands]()
	}
	return 0
}

var errMalformed = errors.New("a record is malformed or out of bounds")

// deliver applies a packet, with e.mu held.
func (e *Endpoint) deliver(from int, packet []byte) {
	e.moved = true
	if err := e.applyAll(from, packet); err != nil {
		e.fail(fmt.Errorf("cannot use a packet from PE %d: %w", from, err))
	}
}

func (e *Endpoint) applyAll(from int, packet []byte) error {
	for len(packet) > 0 {
		if len(packet) < headerSize {
			return errMalformed
		}
		h := mem.At[header](packet)
		length := headerSize + alloc.RoundUp(h.bodySize(), 8)
		if h.kind >= kinds || h.size > maxBody || length > len(packet) || !e.apply(from, h, packet[headerSize:][:h.bodySize()]) {
			return errMalformed
		}
		packet = packet[length:]
	}
	return nil
}

// apply carries out one record, and reports whether it was valid.
func (e *Endpoint) apply(from int, h *header, body []byte) bool {
	size := int(h.size)
	switch h.kind {
	case putRecord:
		dst := e.resolve(h.offset, size)
		if dst == nil {
			return false
		}
		mem.ReleaseFence() // other PEs must see the records take effect in order
		move(dst, body)

	case getRecord:
		src := e.resolve(h.offset, size)
		if src == nil && size > 0 {
			return false
		}
		mem.FullFence() // the reply confirms all earlier records
		move(e.record(e.peer(from), header{kind: replyRecord, size: h.size}), src)

	case updateRecord, fetchRecord:
		word := e.resolve(h.offset, h.number.size())
		if word == nil || h.offset%len(word) != 0 || h.op >= ops || h.number >= numbers {
			return false
		}
		args := mem.At[operands](body)
		old := Atomic{h.op, h.number, args.value, args.compare}.apply(word)
		if h.kind == fetchRecord {
			*mem.At[uint64](e.record(e.peer(from), header{kind: replyRecord, size: 8})) = old
		}

	case gatherRecord:
		return e.answerGather(e.peer(from), h.offset, body)

	case replyRecord:
		return e.takeReply(e.peer(from), body)

	case notifyRecord:
		words := e.resolve(h.offset, size+4)
		if words == nil || (h.offset|size)%4 != 0 {
			return false
		}
		mem.FullFence() // between the writes and the look for waiters: see park.Eventcount
		park.EventcountAt(mem.At[atomic.Uint32](words), mem.At[atomic.Uint32](words[size:])).NotifyFor(from)
	}
	return true
}

// move is copy, except that a word moves as one integer, as Var.Put and Var.Get promise.
func move(dst, src []byte) {
	switch len(src) {
	case 8:
		*mem.At[uint64](dst) = *mem.At[uint64](src)
	case 4:
		*mem.At[uint32](dst) = *mem.At[uint32](src)
	case 2:
		*mem.At[uint16](dst) = *mem.At[uint16](src)
	default:
		copy(dst, src)
	}
}
