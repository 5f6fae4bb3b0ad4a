package dist

import (
	"encoding/binary"
	"runtime"
	"sync"
	"time"

	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/pgas/internal/p2p"
)

// A service's messages are batches of frames, short enough to be eager. A frame is its kind,
// its call's number, the size of its body, and the body. A body that is too long for that is
// a message of its own, which another goroutine receives, so that it holds up no other call.

type frameKind byte

const (
	queryFrame frameKind = iota
	cancellableQueryFrame
	cancelFrame
	cancelSeenFrame
	answerFrame
	failureFrame
)

type frame struct {
	kind     frameKind
	id, size int
	body     []byte // unless it is long
}

const (
	batchTag        = 0
	frameHeaderSize = 1 + 8 + 8
)

func (f frame) isLong() bool { return frameHeaderSize+f.size > p2p.EagerLimit }

// bodyTag is unique between two members. Each numbers its own calls, from 1.
func (f frame) bodyTag() int {
	if f.kind == answerFrame || f.kind == failureFrame {
		return 2*f.id + 1
	}
	return 2 * f.id
}

// frameOutbox is the batch for one member. The goroutine that starts a batch posts it.
type frameOutbox struct {
	mu    sync.Mutex
	batch []byte
}

// send never waits for the other side. The body must not change afterwards.
//
// Goroutines that the listener has just woken are likely to send too, so it lets them join
// the batch first. A lone call is never held back, and many share a message and a packet.
func (e *serviceEndpoint) send(to int, kind frameKind, id int, body []byte) {
	f := frame{kind, id, len(body), body}
	if f.isLong() {
		p2p.Post(e.wire, body, to, f.bodyTag())
		f.body = nil
	}
	o := &e.outboxes[to]
	o.mu.Lock()
	defer o.mu.Unlock()
	first := e.add(to, f)
	if !first {
		return
	}
	if e.woken.Load() > 0 {
		o.mu.Unlock()
		e.yieldToWoken()
		o.mu.Lock()
	}
	e.post(to)
}

// yieldToWoken may take several yields, since with several Ps another can take us up at once.
func (e *serviceEndpoint) yieldToWoken() {
	const longest = 100 * time.Microsecond
	for start := host.Now(); e.woken.Load() > 0 && host.Now()-start < longest; {
		runtime.Gosched()
	}
}

// sendAtOnce sends a frame that has no body, without yielding.
func (e *serviceEndpoint) sendAtOnce(to int, kind frameKind, id int) {
	o := &e.outboxes[to]
	o.mu.Lock()
	defer o.mu.Unlock()
	e.add(to, frame{kind: kind, id: id})
	e.post(to)
}

// add reports whether the frame starts a batch. The outbox's lock is held, as in post.
func (e *serviceEndpoint) add(to int, f frame) (first bool) {
	o := &e.outboxes[to]
	if len(o.batch)+frameHeaderSize+len(f.body) > p2p.EagerLimit {
		e.post(to)
	}
	first = len(o.batch) == 0
	o.batch = append(o.batch, byte(f.kind))
	o.batch = binary.LittleEndian.AppendUint64(o.batch, uint64(f.id))
	o.batch = binary.LittleEndian.AppendUint64(o.batch, uint64(f.size))
	o.batch = append(o.batch, f.body...)
	return first
}

func (e *serviceEndpoint) post(to int) {
	o := &e.outboxes[to]
	if len(o.batch) == 0 {
		return
	}
	reusable := p2p.Post(e.wire, o.batch, to, batchTag)
	o.batch = o.batch[:0]
	if !reusable {
		o.batch = nil
	}
}

func (e *serviceEndpoint) receiveBatch(from int, batch []byte) {
	e.woken.Add(1) // stands for those that the rest of the batch will wake
	defer e.woken.Add(-1)
	for len(batch) > 0 {
		f := frame{kind: frameKind(batch[0]), id: int(binary.LittleEndian.Uint64(batch[1:])), size: int(binary.LittleEndian.Uint64(batch[9:]))}
		batch = batch[frameHeaderSize:]
		if !f.isLong() {
			f.body, batch = batch[:f.size], batch[f.size:]
		}
		e.receive(from, f)
	}
}

// bodyOf waits for the body if it is long.
func (e *serviceEndpoint) bodyOf(from int, f frame) []byte {
	if !f.isLong() {
		return f.body
	}
	body, _, _ := p2p.RecvSlice[byte](e.wire, from, f.bodyTag()) // bytes of any length cannot fail
	return body
}
