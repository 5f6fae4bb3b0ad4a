package rma

import (
	"slices"
	"sync"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// requests holds a peer's gets and fetches. Replies come in the order of their
// requests, so they need no names, and each confirms all the records before it.
type requests struct {
	queue           []request // unanswered, oldest first
	issued          int       // how many of those have become records
	inFlight        int       // bytes that the issued ones ask for
	asked, answered int       // totals
}

type request struct {
	header
	operands
	dst     []byte
	notify  park.Eventcount // after a fetch that writes
	indices []int           // of a gather
}

const (
	// A target buffers the replies that it cannot send yet, so this bounds its memory.
	maxInFlight = 1 << 20

	maxRequests = 1 << 14 // for one peer, beyond which a requester waits
)

// ask queues a request. Its reply has come once p.answered reaches what p.asked is on return.
func (e *Endpoint) ask(p *peer, r request) {
	p.queue, p.written, p.unapplied = append(p.queue, r), false, false
	p.asked++
	e.issue(p)
}

// askFor starts to fill dst from a global offset. On a DirectTransport it may release
// e.mu for a while.
func (e *Endpoint) askFor(p *peer, dst []byte, offset int) {
	if e.startDirectRead(p, dst, offset) {
		return
	}
	for part := range slices.Chunk(dst, maxBody) {
		e.ask(p, request{header: header{kind: getRecord, size: uint32(len(part)), offset: offset}, dst: part})
		offset += len(part)
	}
}

func (e *Endpoint) issue(p *peer) {
	for ; p.issued < len(p.queue) && p.inFlight < maxInFlight; p.issued++ {
		r := &p.queue[p.issued]
		body := e.record(p, r.header)
		copied := copy(body, mem.Bytes(mem.One(&r.operands)))
		copy(body[copied:], mem.Bytes(r.indices))
		if r.notify != (park.Eventcount{}) {
			e.notifyLater(p, r.notify)
		}
		p.inFlight += len(r.dst)
	}
}

// takeReply reports whether the reply was one that is due.
func (e *Endpoint) takeReply(p *peer, body []byte) bool {
	if p.issued == 0 || len(body) != len(p.queue[0].dst) {
		return false
	}
	move(p.queue[0].dst, body)
	p.queue[0].dst, p.queue[0].indices = nil, nil // they may be the program's
	if len(p.queue) == 1 {
		p.queue = p.queue[:0] // keeps the capacity for a run of blocking calls
	} else {
		p.queue = p.queue[1:]
	}
	p.issued--
	p.inFlight -= len(body)
	p.answered++
	e.issue(p)
	return true
}

// awaitReplies blocks until all that was asked of a peer so far is answered.
func (e *Endpoint) awaitReplies(p *peer) {
	asked := p.asked
	e.awaitLocked(func() bool { return p.answered >= asked })
}

// awaitReads blocks until all that askFor has started is complete.
func (e *Endpoint) awaitReads(p *peer) {
	e.awaitReplies(p)
	e.awaitTransfers(p)
}

// Replies to blocking calls land in bounce buffers. Another goroutine may take the
// reply, so keeping the caller's own buffer would move it to the Go heap, and that
// would cost callers whose target is local too.
var bounceBuffers = sync.Pool{New: func() any { return new([]byte) }}

// read fills dst from a peer, and blocks.
func (e *Endpoint) read(p *peer, dst []byte, offset int) {
	if own, exposed := e.offsetOf(dst); exposed {
		e.askFor(p, e.resolve(own, len(dst)), offset)
		e.awaitReads(p)
		return
	}
	bounce := bounceBuffers.Get().(*[]byte)
	defer bounceBuffers.Put(bounce)
	for len(dst) > 0 {
		n := min(len(dst), maxInFlight)
		*bounce = slices.Grow((*bounce)[:0], n)[:n]
		e.askFor(p, *bounce, offset)
		e.awaitReads(p)
		move(dst[:n], *bounce)
		dst, offset = dst[n:], offset+n
	}
}

// fetch carries out an atomic on a peer, and blocks for the old value.
func (e *Endpoint) fetch(p *peer, offset int, a Atomic, notify park.Eventcount) (old uint64) {
	bounce := bounceBuffers.Get().(*[]byte)
	defer bounceBuffers.Put(bounce)
	*bounce = slices.Grow((*bounce)[:0], 8)[:8]
	e.ask(p, request{header{kind: fetchRecord, op: a.Op, number: a.Number, offset: offset}, operands{a.Value, a.Compare}, *bounce, notify, nil})
	e.awaitReplies(p)
	return *mem.At[uint64](*bounce)
}

// confirm blocks until the peers' requests and transfers are complete. Those marked as
// written get one more request, whose reply shows that they have applied all records.
func (e *Endpoint) confirm(peers []*peer) {
	type goal struct {
		*peer
		asked, started int
	}
	goals := make([]goal, 0, 16)
	for _, p := range peers {
		if p.written {
			e.ask(p, request{header: header{kind: getRecord}})
		}
		goals = append(goals, goal{p, p.asked, p.started})
	}
	e.awaitLocked(func() bool {
		return !slices.ContainsFunc(goals, func(g goal) bool { return g.answered < g.asked || g.finished < g.started })
	})
}
