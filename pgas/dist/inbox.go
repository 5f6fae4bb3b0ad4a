package dist

import (
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/msg"
)

// inbox is a ring of receives from any member. Messages match them in the order in
// which they were posted, and are taken in that order, so each sender's stay in order.
//
// The receives are posted only between the first poll and the end of Drain. An idle
// inbox would keep msg's progress goroutine awake.
type inbox struct {
	buffers  [window][]byte
	requests [2][window]*msg.Request // by tag
	posted   []*msg.Request          // one row of requests, or nil
	next     int
}

// open posts the receives, unless they are posted.
func (in *inbox) open(wire *pgas.Team, tag, size int) {
	if in.posted != nil {
		return
	}
	in.posted, in.next = in.requests[tag][:], 0
	for i := range window {
		if in.buffers[i] == nil {
			in.buffers[i] = mem.Bytes(make([]uint64, size/8))
		}
		if in.posted[i] == nil {
			in.posted[i] = msg.RecvInit(wire, in.buffers[i], msg.AnySource, tag)
		}
	}
	msg.StartAll(in.posted...)
}

// head returns the receive that the next message completes.
func (in *inbox) head() *msg.Request { return in.posted[in.next] }

// peek returns the next message, if it has come. It is valid until advance.
func (in *inbox) peek() (from int, message []byte, ok bool) {
	if !in.head().Test() {
		return 0, nil, false
	}
	status := received(in.head().Wait())
	return status.Source, in.buffers[in.next][:status.Count], true
}

func (in *inbox) advance() {
	in.head().Start()
	in.next = (in.next + 1) % window
}

// close withdraws the receives that no message has matched.
func (in *inbox) close() {
	for _, r := range in.posted {
		if r.Cancel() {
			_, _ = r.Wait() // ErrCanceled
		}
	}
	in.posted = nil
}

// received checks a receive that only a bug in this package can make fail.
func received(status msg.Status, err error) msg.Status {
	if err != nil {
		panic("dist: " + err.Error())
	}
	return status
}
