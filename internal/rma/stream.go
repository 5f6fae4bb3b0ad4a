package rma

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// A Stream is a ring to which goroutines and C threads append Relaxed writes of a word, for
// any PE, without a lock. The C library declares the same layout.
//
// A writer claims slot tail%StreamSlots by a compare-and-swap of tail, provided that tail is
// below limit. It fills the slot, and publishes it by storing its head last. If the ring is
// full or closed, it takes Endpoint.mu instead. Whoever takes that lock first moves the
// published slots to their peers' batches, so every other operation follows them.
//
// The reader skips a slot that is claimed and not published: that call has not returned, so
// nothing need follow it. It reads tail before the slots. So if it takes a write, it also sees
// published, and takes first, every write that returned before that one was claimed.
//
// No write is stranded, since the progress goroutine closes the ring before its last look, and
// sleeps only if every claimed slot has been taken. A writer that finds it closed wakes that
// goroutine. The ring is also closed while a peer is congested, which makes writers wait.
type Stream struct {
	tail      atomic.Uint64 // how many slots were ever claimed, plus closed
	limit     atomic.Uint64 // StreamSlots more than the oldest slot that has not been taken
	fenceWork atomic.Int64  // transfers in flight, plus 1 under a Scheduler: if 0, Fence has nothing to do
	_         [5]uint64
	slots     [StreamSlots]slot
}

type slot struct {
	head   uint64 // a record's; or unpublished or taken
	value  uint64
	notify head
	pe     int
}

// StreamSlots is the capacity of a Stream, which then fits a level 1 cache.
const StreamSlots = 1024

const (
	closed = 1 << 63 // puts tail above any limit

	unpublished = 0
	taken       = 1 << 8 // the slot lies after a skipped one. No record has this head
)

// Stream returns the ring, which C may keep, or nil if the job has one node.
func (e *Endpoint) Stream() *Stream {
	if e.stream != nil {
		e.pinner.Pin(e.stream)
	}
	return e.stream
}

// Route returns what C needs to fill a slot. The head for the byte n bytes into the target is
// at + n<<OffsetShift + a code.
func (e *Endpoint) Route(t Target) (at, notify uint64) {
	r := e.locate(&t)
	return uint64(newHead(0, 0, r.offset)), uint64(r.notify)
}

// StoreCode returns the code of a put of 1 to 8 bytes, which start the slot's value.
func StoreCode(size int) uint64 { return uint64(newHead(storeRecord, uint8(size), 0)) }

// UpdateCode returns the code of an atomic other than CompareSwap.
func UpdateCode(a Atomic) uint64 { return uint64(newHead(updateRecord, a.code(), 0)) }

// claim returns a slot to fill, or nil.
func (s *Stream) claim() *slot {
	for {
		tail := s.tail.Load()
		if tail >= s.limit.Load() {
			return nil
		}
		if s.tail.CompareAndSwap(tail, tail+1) {
			return &s.slots[tail%StreamSlots]
		}
	}
}

func (s *slot) publish(h head, value uint64, notify head, pe int) {
	s.value, s.notify, s.pe = value, notify, pe
	if mem.RaceEnabled { // the detector knows no order but that of sync/atomic
		atomic.StoreUint64(&s.head, uint64(h))
	} else {
		mem.StoreRelease(&s.head, uint64(h))
	}
}

func (s *Stream) close() { s.tail.Or(closed) }

func (s *Stream) open() {
	if s.tail.Load()&closed != 0 {
		s.tail.And(closed - 1)
	}
}

// untaken returns the range of slots that may hold writes.
func (s *Stream) untaken() (from, to uint64) {
	return s.limit.Load() - StreamSlots, s.tail.Load() &^ closed
}

// Append is a Relaxed Put or Update on another node, as StoreCode or UpdateCode describes it,
// pared down for a stream of them. A Target would not stay in registers, which doubles the time.
func (e *Endpoint) Append(pe int, word *byte, code, value uint64, event park.Eventcount) {
	regions := *e.regions.Load()
	offset := regions.mustOffset(mem.One(word))
	h, notify := head(code)|head(offset)<<OffsetShift, regions.notifyHead(event)
	if s := e.stream.claim(); s != nil {
		s.publish(h, value, notify, pe)
		return
	}
	e.writeWord(remote{pe, offset, notify, Relaxed}, h, value)
}

// putWord is Append in any order.
func (e *Endpoint) putWord(t *Target, code, value uint64) {
	if t.Order == Relaxed {
		e.Append(t.PE, &t.Memory[0], code, value, t.Event)
		return
	}
	r := e.locate(t)
	e.writeWord(r, head(code)|head(r.offset)<<OffsetShift, value)
}

// writeWord takes the lock for a write whose record has no body.
func (e *Endpoint) writeWord(r remote, h head, value uint64) {
	p := e.lockFor(r.pe)
	defer e.mu.Unlock()
	e.throttle(p)
	if r.order == Relaxed {
		e.ensureProgress()
		e.stream.open()
	}
	e.addWord(p, r, h, value)
}

func (e *Endpoint) addWord(p *peer, r remote, h head, value uint64) {
	if e.holds(r) {
		e.holdRecord(p, r, h, value, nil)
		return
	}
	e.record(p, h, value, 0)
	e.wrote(p, r)
}

// takeStream moves the published writes to their batches, with e.mu held.
func (e *Endpoint) takeStream() {
	s := e.stream
	from, to := s.untaken()
	if from == to {
		return
	}
	var run *peer // while set, a write to it with the same eventcount needs only its record
	var notify head
	oldest := from
	for i := from; i < to; i++ {
		slot := &s.slots[i%StreamSlots]
		switch h := head(atomic.LoadUint64(&slot.head)); {
		case h == unpublished:
			continue
		case h == taken:
		case run != nil && run.pe == slot.pe && notify == slot.notify && run.hasSpace(recordSize):
			run.append(h, slot.value, 0)
		default:
			p := e.peer(slot.pe)
			e.addWord(p, remote{notify: slot.notify}, h, slot.value)
			if e.congested(p) {
				s.close()
			}
			if e.scheduler == nil {
				run, notify = p, slot.notify
			}
		}
		if i == oldest {
			slot.head = unpublished
			oldest++
		} else {
			slot.head = taken
		}
	}
	s.limit.Store(oldest + StreamSlots)
}
