package p2p

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/mem"
)

const (
	line       = 64
	ringSize   = 64 << 10
	eagerLimit = 4 << 10 // a longer message waits in the sender's buffer for its receive

	// A sender may have this much in eager messages that no receive has matched.
	credit       = 4 << 20
	leastCredit  = 128 // for a shorter one, which bounds their number
	chunkSize    = 32 << 10
	streamChunks = 8
)

// channel carries cells from one PE to another. It lies in the sender's arena,
// and is made when first needed. Its pages are committed as they are used.
//
// The sender fills a cell and then stores its stamp; the receiver loads the stamp
// and then reads the cell. The receiver hands room back by storing its counters,
// which the sender loads before it writes there. Those stores release, those loads
// acquire, and a full fence and a ring of the other side's bell follow each store.
type channel struct {
	sender int
	older  int64 // the next in the receiver's list of channels, or 0
	_      [112]byte

	// The receiver's counters. The sender looks only when it seems out of room.
	consumed   atomic.Int64 // bytes of the ring
	released   atomic.Int64 // bytes of credit
	chunksDone atomic.Int64
	_          [104]byte

	ring   [ringSize]byte
	chunks [streamChunks][chunkSize]byte // for messages between two private buffers
}

// cell starts on a cache line, and its payload follows at once.
type cell struct {
	stamp uint64 // its position in the stream of bytes, plus 1
	envelope
	size uint32 // of the payload
	kind kind
	typ  uint16 // which of the types that the sender has declared
}

type envelope struct{ team, tag, count int }

type kind uint16

const (
	skipCell  kind = iota // fills the end of the ring
	typeCell              // declares the next element type: a declaration
	eagerCell             // a message, with its data

	// The rest carry a ticket.
	offerCell  // a message that waits for its receive: an offer
	takenCell  // to its sender: I have copied it, or dropped it
	pushCell   // to its sender: copy it to this location
	streamCell // to its sender: send it in chunks
	pushedCell // to its receiver: I have copied it
	chunkCell  // to its receiver: the next chunk is ready
)

// ticket names the two requests of a long message, in their owners' tables.
type ticket struct {
	send, receive uint32
	location      int // of a buffer, or job.Private
}

// offer is the payload of an offerCell, cut to its used length. Data that costs the
// receiver little beside the envelope goes along, which saves a round trip. The send
// still waits for its receive.
type offer struct {
	ticket ticket
	data   [leastCredit]byte
}

type declaration struct {
	hash uint64
	name [200]byte
}

func cellSize(payload int) int { return alloc.RoundUp(mem.Size[cell]()+payload, line) }

func (c *channel) cellAt(position int) *cell { return mem.As[cell](&c.ring[uint(position)%ringSize]) }

func (c *channel) payload(position, size int) []byte {
	return c.ring[int(uint(position)%ringSize)+mem.Size[cell]():][:size]
}

// writer is the sender's end of a channel.
type writer struct {
	*channel
	position   int
	limit      int // how far the ring was free at the last look
	staleUntil int // from here on, every line starts with an old stamp
}

// gap returns the bytes to skip so that a cell does not wrap round.
func (w *writer) gap(payload int) int {
	if left := ringSize - w.position%ringSize; left < cellSize(payload) {
		return left
	}
	return 0
}

func (w *writer) hasRoom(payload int) bool {
	end := w.position + w.gap(payload) + cellSize(payload) + line // publish needs the line after
	if end > w.limit {
		w.limit = int(w.consumed.Load()) + ringSize
	}
	return end <= w.limit
}

// write adds a cell, or reports that the ring is full.
func (w *writer) write(k kind, typ uint16, e envelope, payload []byte) bool {
	if !w.hasRoom(len(payload)) {
		return false
	}
	if gap := w.gap(len(payload)); gap > 0 {
		w.publish(skipCell, 0, envelope{}, gap-mem.Size[cell]())
	}
	copy(w.payload(w.position, len(payload)), payload)
	w.publish(k, typ, e, len(payload))
	return true
}

func (w *writer) publish(k kind, typ uint16, e envelope, size int) {
	c, next := w.cellAt(w.position), w.position+cellSize(size)
	// The receiver will look next at what may be an old payload, holding any bits.
	if next < w.staleUntil && w.cellAt(next).stampedAt(next) {
		w.cellAt(next).stamp = 0
	}
	c.envelope, c.size, c.kind, c.typ = e, uint32(size), k, typ
	mem.StoreRelease(&c.stamp, uint64(w.position)+1)
	mem.FullFence()
	if next-w.position > line {
		w.staleUntil = next + ringSize
	}
	w.position = next
}

func (c *cell) stampedAt(position int) bool { return atomic.LoadUint64(&c.stamp) == uint64(position)+1 }

// reader is the receiver's end of a channel.
type reader struct {
	*channel
	position int
	reported int // the last value of consumed
}

func (r *reader) ready() bool { return r.cellAt(r.position).stampedAt(r.position) }

// peek returns the next cell, which must be ready, and its payload.
func (r *reader) peek() (*cell, []byte) {
	c := r.cellAt(r.position)
	return c, r.payload(r.position, int(c.size))
}

// advance passes a cell, and reports whether it handed room back. It does so a
// quarter of the ring at a time, and no cell needs the other three.
func (r *reader) advance(c *cell) bool {
	if r.position += cellSize(int(c.size)); r.position-r.reported < ringSize/4 {
		return false
	}
	r.reported = r.position
	r.consumed.Store(int64(r.position))
	return true
}
