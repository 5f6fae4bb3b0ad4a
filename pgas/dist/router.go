package dist

import (
	"bytes"
	"fmt"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/msg"
)

// router moves the batches of all of a team's mailboxes and maps on one PE, and runs
// their handlers.
//
// Posting a batch never waits and runs no handler, so it is safe at any point. Back-
// pressure comes afterwards, in settle, and only outside handlers. A PE that waits
// there keeps handling what comes in, so PEs that flood each other cannot deadlock.
type router struct {
	team       *team.Team
	wire       *pgas.Team // a private duplicate, whose messages no user's receive can match
	rank, size int
	batchSize  int

	mailboxes map[int]receiver // by a serial number that all members agree on
	serial    int
	unflushed []buffer // those that may hold items
	routes    []route  // by rank
	inbox     inbox
	epoch     int // Drains so far

	current  delivery // has items left while they are handled, and after a handler's panic
	handling bool
	busy     bool // see enter
	blocked  blockage

	detector
	unfinished  bool      // a handler's panic ended the last Drain
	interrupted *lateStep // of that Drain, if it had begun
}

// delivery is a batch whose items are being handled. A mailbox moves next and offset past
// an item before it calls any of the program's code, so that a panic loses that item alone.
type delivery struct {
	from, mailbox int
	items, next   int
	data          []byte
	offset        int // of the next item in data, if items are encoded
}

// receiver is the receiving side of a mailbox.
type receiver interface {
	// deliver runs the handler on each item that is left.
	deliver(d *delivery)
	// close makes any further use panic.
	close()
}

// buffer is where a mailbox or a map collects items before it posts them.
type buffer interface {
	// flush posts them all. The buffer lists itself again with its next item.
	flush()
	// unsent returns how many there are, and what to call their container.
	unsent() (items int, name string)
}

// blockage is what a router waits for, as the stall report shows it.
type blockage struct {
	call   string // Send or Put, or empty while a long item comes in
	member int    // the other side's rank, or everyone in Drain
}

const everyone = -1

func (r *router) describeWait() string {
	switch call, pe := r.blocked.call, r.team.WorldRank(r.blocked.member); {
	case r.blocked.member == everyone:
		return "dist.Drain(until every member calls it and all items are handled)"
	case call == "":
		return fmt.Sprintf("dist: a long item from PE %d", pe)
	default:
		return fmt.Sprintf("dist.%s(until PE %d calls Send, Put or Drain)", call, pe)
	}
}

func (r *router) tag() int { return r.epoch % 2 }

func (r *router) newBatch(to int, h header) *batch { return r.routes[to].newBatch(h, r.batchSize) }

// enter and leave enclose changes to the buffers, and waits. They detect a second goroutine,
// though not always, as a Go map does. No handler may run between them, since it may send.
func (r *router) enter(call string, what name) {
	if r.busy {
		panic(concurrentUse(call, what))
	}
	r.busy = true
}

func (r *router) leave() { r.busy = false }

func concurrentUse(call string, what name) string {
	return fmt.Sprintf("%s: concurrent use of a %s: only one goroutine at a time may use a team's mailboxes and maps, so guard them with one mutex", call, what)
}

// await blocks until a message comes in, or also completes, if that is not nil.
func (r *router) await(why blockage, also *msg.Request) {
	r.enter("dist", "mailbox or map")
	defer r.leave()
	r.blocked = why
	_, _, _ = msg.WaitAny(also, r.inbox.head()) // poll looks at the result
}

// list notes that a buffer has taken its first item since it was flushed.
func (r *router) list(b buffer) {
	r.unflushed = append(r.unflushed, b)
	r.team.SetUndrained(true)
}

// post starts a batch on its way.
func (r *router) post(to int, b *batch) {
	if b.header().kind == itemsKind {
		r.own.posted++
	}
	route := &r.routes[to]
	route.push(b)
	if to != r.rank {
		b.start(r.wire, to, r.tag())
		route.reap()
	}
}

// flush posts every item that is buffered. A map's flush fills its mailbox, which
// then joins the list.
func (r *router) flush() {
	for len(r.unflushed) > 0 {
		last := len(r.unflushed) - 1
		b := r.unflushed[last]
		r.unflushed[last], r.unflushed = nil, r.unflushed[:last]
		b.flush()
	}
}

// settle handles what has come in, and waits while too much is on its way to a
// member. One batch may always be, however long. In a handler it does nothing.
func (r *router) settle(call string, to int) {
	if r.handling {
		return
	}
	r.poll()
	if to == r.rank {
		return
	}
	for route := &r.routes[to]; len(route.queue) > 1 && route.bytes > window*r.batchSize; {
		before := route.bytes
		if oldest := route.reap(); route.bytes == before {
			r.await(blockage{call, to}, oldest)
			r.poll()
		}
	}
}

// poll handles some batches that have come from others, then those that the caller has
// posted to itself so far, and reports whether there were any. The first limit lets a flooded
// PE's Send return. The second keeps a handler that sends to its own PE from starving the rest.
func (r *router) poll() (handled bool) {
	if r.current.next < r.current.items {
		r.handleCurrent()
		handled = true
	}
	if r.size > 1 {
		r.inbox.open(r.wire, r.tag(), r.batchSize)
		for n := 0; n < window && r.takeMessage(); n++ {
			handled = true
		}
	}
	return r.pollOwn() || handled
}

func (r *router) pollOwn() (handled bool) {
	for range len(r.routes[r.rank].queue) {
		r.takeOwn()
		handled = true
	}
	return handled
}

func (r *router) takeOwn() {
	own := &r.routes[r.rank]
	defer own.pop() // even if a handler panics, so that no item is handled twice
	b := own.queue[0]
	if b.long != nil {
		r.deliver(r.rank, b.header(), b.long)
	} else {
		r.deliver(r.rank, b.header(), b.data[headerSize:])
	}
}

func (r *router) takeMessage() bool {
	from, message, ok := r.inbox.peek()
	if !ok {
		return false
	}
	defer r.inbox.advance() // as in takeOwn
	switch h := mem.At[header](message); {
	case h.kind != itemsKind:
		r.noteControl(h)
	case h.longSize > 0:
		long := make([]byte, h.longSize)
		r.blocked = blockage{member: from}
		received(msg.Recv(r.wire, long, from, longTag)) // the sender posted it with the header
		r.deliver(from, h, long)
	default:
		r.deliver(from, h, message[headerSize:])
	}
	return true
}

// deliver handles a batch whose buffer the caller will reuse, even after a panic.
func (r *router) deliver(from int, h *header, data []byte) {
	r.own.handled++
	d := &r.current
	*d = delivery{from: from, mailbox: h.mailbox, items: h.items, data: data}
	defer func() {
		if d.next < d.items {
			d.data = bytes.Clone(d.data) // an allocation is aligned for any item
		}
	}()
	r.handleCurrent()
}

func (r *router) handleCurrent() {
	d := &r.current
	mailbox := r.mailboxes[d.mailbox]
	if mailbox == nil {
		r.team.Job().Fail(fmt.Sprintf("%d item(s) from PE %d reached a mailbox or map that this PE had freed; call dist.Drain before Free",
			d.items-d.next, r.team.WorldRank(d.from)))
	}
	r.handling = true
	defer func() { r.handling = false }()
	team.RunHandlers(func() { mailbox.deliver(d) })
	d.data = nil // it may be a long item
}
