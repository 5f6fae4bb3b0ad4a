package p2p

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
)

const (
	cacheLine  = 64
	ringSize   = 64 << 10
	eagerLimit = 4 << 10 // a longer message uses the rendezvous protocol

	// Flow control: a sender may have this many bytes of unmatched eager messages.
	maxCredit    = 4 << 20
	minCredit    = 128 // charged for a shorter message, to bound their number
	chunkSize    = 32 << 10
	streamChunks = 8
)

// channel is a single-producer, single-consumer ring buffer of cells from one PE to another.
// It is allocated in the sender's arena on first use. Its pages are committed as they are used.
//
// The sender fills a cell and then stores its sequence number; the receiver loads that
// and then reads the cell. The receiver frees space by storing its counters, which the
// sender loads before it writes there. Those stores release, those loads acquire, and
// each store is followed by a full fence and a notify on the other side's eventcount.
//
// Between nodes there are two copies, and each side reads its own: see connection.go.
type channel struct {
	channelHeader
	ring   [ringSize]byte
	chunks [streamChunks][chunkSize]byte // for messages that cannot be copied straight across
}

type channelHeader struct {
	sender int
	next   uint64 // global offset of the next in the receiver's list of channels, or 0
	_      [112]byte

	// The receiver's counters. The sender loads them only when its cached copies show no room.
	consumed   uint64 // bytes of the ring
	released   uint64 // bytes of credit
	chunksDone uint64
	watching   uint64 // the sender's cached copy of released is exact: see credit.go
	_          [96]byte
}

// cell starts on a cache line, and its payload follows at once.
type cell struct {
	seq uint64 // its position in the byte stream, plus 1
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

	// The rendezvous protocol. Each of these carries a handshake.
	rtsCell       // request to send: a message that waits for its receive
	getDoneCell   // finished: the receiver has copied the data, or dropped it
	ctsPutCell    // clear to send: the sender is to put the data at the given offset
	ctsStreamCell // clear to send: neither can reach the other's buffer, so the sender is to stream chunks
	putDoneCell   // finished: the sender has put the data
	chunkCell     // the sender has written the next chunk
)

// handshake names the two requests of a rendezvous, in their owners' request tables.
type handshake struct {
	send, receive uint32
	offset        int // global offset of a buffer, or job.Private
}

// requestToSend is the payload of an rtsCell, cut to its used length. A short message's
// data goes along, which saves a round trip, but the send still waits for its receive.
type requestToSend struct {
	handshake handshake
	data      [minCredit]byte
}

type declaration struct {
	hash uint64
	name [200]byte
}

func cellSize(payload int) int { return alloc.RoundUp(mem.Size[cell]()+payload, cacheLine) }

func (c *channel) cellAt(position int) *cell { return mem.As[cell](&c.ring[uint(position)%ringSize]) }

func (c *channel) payload(position, size int) []byte {
	return c.ring[int(uint(position)%ringSize)+mem.Size[cell]():][:size]
}

// writer is the sender's end of a channel.
type writer struct {
	*channel
	position   int
	limit      int // cached end of the free space
	staleUntil int // from here on, every line starts with an old sequence number
}

// gap returns the bytes to skip so that a cell does not wrap around.
func (w *writer) gap(payload int) int {
	if left := ringSize - w.position%ringSize; left < cellSize(payload) {
		return left
	}
	return 0
}

func (w *writer) hasRoom(payload int) (room bool) {
	inline.Inner(func() {
		end := w.position + w.gap(payload) + cellSize(payload) + cacheLine // publish needs the line after
		if end > w.limit {
			w.limit = int(atomic.LoadUint64(&w.consumed)) + ringSize
		}
		room = end <= w.limit
	})
	return room
}

// write adds a cell, for which hasRoom must have reported true.
func (w *writer) write(k kind, typ uint16, e envelope, payload []byte) {
	inline.Inner(func() {
		if gap := w.gap(len(payload)); gap > 0 {
			w.publish(skipCell, 0, envelope{}, gap-mem.Size[cell]())
		}
		copy(w.payload(w.position, len(payload)), payload)
		w.publish(k, typ, e, len(payload))
	})
}

func (w *writer) publish(k kind, typ uint16, e envelope, size int) {
	c, next := w.cellAt(w.position), w.position+cellSize(size)
	// The receiver polls the next line next. If that holds an old payload whose bits
	// happen to be the expected sequence number, clear them.
	if next < w.staleUntil && w.cellAt(next).publishedAt(next) {
		w.cellAt(next).seq = 0
	}
	c.envelope, c.size, c.kind, c.typ = e, uint32(size), k, typ
	mem.StoreRelease(&c.seq, uint64(w.position)+1)
	mem.FullFence()
	if next-w.position > cacheLine {
		w.staleUntil = next + ringSize
	}
	w.position = next
}

func (c *cell) publishedAt(position int) bool { return atomic.LoadUint64(&c.seq) == uint64(position)+1 }

// reader is the receiver's end of a channel.
type reader struct {
	*channel
	position   int
	reported   int // the last value of consumed
	chunksRead int
}

func (r *reader) ready() bool { return r.cellAt(r.position).publishedAt(r.position) }

// peek returns the next cell, which must be ready, and its payload.
func (r *reader) peek() (*cell, []byte) {
	c := r.cellAt(r.position)
	return c, r.payload(r.position, int(c.size))
}
