package dist

import (
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/msg"
)

// header starts every message between routers.
type header struct {
	kind     kind
	mailbox  int
	items    int
	longSize int   // of the one item, if that follows in a message of its own
	tally    tally // of a report
}

type kind int

const (
	itemsKind  kind = iota
	reportKind      // to the parent in Drain's tree: the tally of a subtree
	againKind       // to a child: start another wave
	doneKind        // to a child: all has been handled
)

var headerSize = mem.Size[header]()

// Batches are tagged 0 or 1, by the parity of the Drain that will cover them.
const longTag = 2

// window is how many batches' worth of bytes may be on their way to one target
// before Send waits. It is also the number of receives that are kept posted.
const window = 8

// batchSize shrinks as the team grows, since a PE may fill a batch for each member.
// It stays above msg's eager limit, so a full batch waits in the sender's buffer
// until it is received, and a flooded PE holds no more than any other.
func batchSize(members int) int { return min(max((1<<20)/members&^63, 8<<10), 32<<10) }

// batch is a message that is being filled or sent.
type batch struct {
	data []byte // a header, and the items
	long []byte // an encoded item that is too long for data

	send, sendLong *msg.Request
	sentAs         [2]int // the length and tag for which send was made
}

func (b *batch) header() *header { return mem.At[header](b.data) }

func (b *batch) size() int { return len(b.data) + len(b.long) }

// route holds the batches for one member. The caller's route to itself sends no
// messages: the router handles its queue directly.
type route struct {
	queue []*batch // posted and not yet known to be received, oldest first
	bytes int      // in queue
	spare []*batch
}

// newBatch returns a batch that holds only h.
func (r *route) newBatch(h header, size int) (b *batch) {
	if last := len(r.spare) - 1; last >= 0 {
		b, r.spare = r.spare[last], r.spare[:last]
	} else {
		b = &batch{data: mem.Bytes(make([]uint64, size/8))} // aligned for any item
	}
	b.data = b.data[:headerSize]
	*b.header() = h
	return b
}

func (r *route) push(b *batch) {
	r.queue = append(r.queue, b)
	r.bytes += b.size()
}

// pop drops the oldest batch, and keeps its buffer unless there are enough.
func (r *route) pop() {
	b := r.queue[0]
	if len(r.queue) <= 2*window {
		r.queue = slices.Delete(r.queue, 0, 1) // keeps the capacity, so a steady stream allocates nothing
	} else {
		r.queue[0], r.queue = nil, r.queue[1:]
	}
	r.bytes -= b.size()
	b.long, b.sendLong = nil, nil
	if len(r.spare) <= window {
		r.spare = append(r.spare, b)
	}
}

// reap drops the batches that have been received. It returns a request that the
// oldest of the others waits for, or nil if there are none.
func (r *route) reap() *msg.Request {
	for len(r.queue) > 0 {
		switch b := r.queue[0]; {
		case !b.send.Test():
			return b.send
		case b.sendLong != nil && !b.sendLong.Test():
			return b.sendLong
		}
		r.pop()
	}
	return nil
}

// start starts to send the batch. Full batches are all alike, and reuse their request.
func (b *batch) start(wire *pgas.Team, to, tag int) {
	if as := [2]int{len(b.data), tag}; as != b.sentAs {
		b.send, b.sentAs = msg.SendInit(wire, b.data, to, tag), as
	}
	b.send.Start()
	if b.long != nil {
		b.sendLong = msg.Isend(wire, b.long, to, longTag)
	}
}
