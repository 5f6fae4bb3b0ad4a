package rma

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// A packet is a run of records. A record is these two words and a body, padded to 8 bytes.
type record struct {
	head  head
	value uint64
}

// head holds a record's kind, an argument of 8 bits, and a global offset of 48.
type head uint64

// OffsetShift is where the offset starts in a record's head.
const OffsetShift = 16

func newHead(k kind, argument uint8, offset int) head {
	return head(k) | head(argument)<<8 | head(offset)<<OffsetShift
}

func (h head) kind() kind      { return kind(h) }
func (h head) argument() uint8 { return uint8(h >> 8) }
func (h head) offset() int     { return int(h >> OffsetShift) }

const (
	wordSize   = 8
	recordSize = 16
	maxBody    = MaxPacket - 4<<10 // a multiple of the page size, with room for other records
)

type kind uint8

const (
	storeRecord   kind = iota + 1 // stores the first bytes of value, as many as the argument says
	putRecord                     // stores the body, of value bytes
	getRecord                     // asks for value bytes; with none, only for the reply
	updateRecord                  // the atomic whose code is the argument; CompareSwap has a body, Compare
	fetchRecord                   // the same, and asks for the old value
	replyRecord                   // the body, of value bytes, answers the oldest unanswered request
	notifyRecord                  // an eventcount, whose futex word lies as many bytes on as the argument says
	gatherRecord                  // these three work on scattered elements of an array: see vector.go
	scatterRecord                 //
	combineRecord                 //
	kinds
)

// bodySize returns a size above maxBody if the record is malformed.
func (r *record) bodySize() uint64 {
	switch r.head.kind() {
	case putRecord, replyRecord:
		return r.value
	case updateRecord, fetchRecord:
		if atomicOf(r.head.argument()).Op == CompareSwap {
			return wordSize
		}
	case gatherRecord, scatterRecord, combineRecord:
		return shape(r.value).bodySize(r.head.kind())
	}
	return 0
}

func padded(size int) int { return (size + wordSize - 1) &^ (wordSize - 1) }

var errMalformed = errors.New("a record is malformed or out of bounds")

// deliver applies a packet, with e.mu held.
func (e *Endpoint) deliver(from int, packet []byte) {
	e.moved = true
	if !e.applyAll(from, packet) {
		e.fail(fmt.Errorf("cannot use a packet from PE %d: %w", from, errMalformed))
	}
}

// applyAll, like the functions that it calls, reports whether the records were valid.
func (e *Endpoint) applyAll(from int, packet []byte) bool {
	regions := *e.regions.Load()
	for {
		packet = regions[0].applyWords(packet)
		if len(packet) < recordSize {
			return len(packet) == 0
		}
		r, rest := mem.At[record](packet), packet[recordSize:]
		size := int(min(r.bodySize(), maxBody+1))
		if size > maxBody || padded(size) > len(rest) || !e.apply(from, regions, r, rest[:size]) {
			return false
		}
		packet = rest[padded(size):]
	}
}

// applyWords is a tight loop for what streams mostly hold: writes of whole words to the
// heaps. It returns the packet from the first record of another sort.
func (g region) applyWords(packet []byte) (rest []byte) {
	records, words := mem.Slice[record](packet), mem.Slice[uint64](g.memory)
	for i, r := range records {
		at := uint(r.head.offset() - g.offset)
		if at%wordSize != 0 || at/wordSize >= uint(len(words)) {
			return packet[i*recordSize:]
		}
		switch word := &words[at/wordSize]; uint16(r.head) {
		case uint16(storeRecord) | wordSize<<8:
			mem.StoreRelease(word, r.value)
		case uint16(updateRecord) | uint16(Add)<<12 | uint16(Uint64)<<8, uint16(updateRecord) | uint16(Add)<<12 | uint16(Int64)<<8:
			atomic.AddUint64(word, r.value)
		default:
			return packet[i*recordSize:]
		}
	}
	return packet[len(records)*recordSize:]
}

func (e *Endpoint) apply(from int, regions regions, r *record, body []byte) bool {
	offset, argument := r.head.offset(), r.head.argument()
	switch r.head.kind() {
	case storeRecord:
		return argument <= wordSize && store(regions.resolve(offset, int(argument)), mem.Bytes(mem.One(&r.value))[:argument])

	case putRecord:
		return store(regions.resolve(offset, len(body)), body)

	case getRecord:
		src := regions.resolve(offset, int(min(r.value, maxBody)))
		if uint64(len(src)) != r.value {
			return false
		}
		mem.FullFence() // the reply confirms all earlier records
		e.replyWith(e.peer(from), src)
		return true

	case updateRecord, fetchRecord:
		a := atomicOf(argument)
		word := regions.resolve(offset, a.Number.size())
		if word == nil || offset&(len(word)-1) != 0 || !a.valid() {
			return false
		}
		a.Value, a.Compare = r.value, toWord(body)
		old := a.apply(word)
		if r.head.kind() == fetchRecord {
			a.Number.store(e.reply(e.peer(from), len(word)), old)
		}
		return true

	case replyRecord:
		return e.takeReply(e.peer(from), body)

	case notifyRecord:
		words := regions.resolve(offset, int(argument)+4)
		if words == nil || (offset|int(argument))%4 != 0 {
			return false
		}
		mem.FullFence() // between the writes and the look for waiters: see park.Eventcount
		park.EventcountAt(mem.At[atomic.Uint32](words), mem.At[atomic.Uint32](words[argument:])).NotifyFor(from)
		return true

	case gatherRecord, scatterRecord, combineRecord:
		return e.applyVector(from, regions.from(offset), r, body)
	}
	return false
}

func store(dst, src []byte) bool {
	if dst == nil {
		return false
	}
	mem.ReleaseFence() // other PEs must see the records take effect in order
	move(dst, src)
	return true
}

// notifyHead returns the head of the record that notifies an eventcount, or 0 for the zero one.
func (rs regions) notifyHead(event park.Eventcount) (notify head) {
	inline.Middle(func() {
		if hasWaiters, futex := event.Words(); hasWaiters != nil {
			distance := mem.Address(mem.One(futex)) - mem.Address(mem.One(hasWaiters))
			if distance > math.MaxUint8 {
				panic("rma: an eventcount's words lie too far apart")
			}
			notify = newHead(notifyRecord, uint8(distance), rs.mustOffset(mem.One(mem.As[byte](hasWaiters))))
		}
	})
	return notify
}

// toWord returns the word that starts with up to 8 bytes.
func toWord(src []byte) uint64 {
	if len(src) == wordSize {
		return *mem.At[uint64](src)
	}
	var word uint64
	copy(mem.Bytes(mem.One(&word)), src)
	return word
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
