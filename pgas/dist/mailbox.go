package dist

import (
	"encoding/binary"
	"fmt"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/internal/codec"
)

// Mailbox sends Ts to the members of a team, each of which runs a handler on the
// items that it gets. Those from one sender are handled in the order they were sent.
// Only one goroutine at a time may use a team's mailboxes and maps.
type Mailbox[T any] struct {
	// live is outboxes until Free and then nil, so one test covers both misuses of Send.
	live     []outbox[T]
	outboxes []outbox[T] // by rank
	filling  []int       // the ranks whose outbox has a batch

	router *router
	id     int
	name   name
	handle func(from int, item T)

	codec   codec.Codec[T]
	inPlace bool   // items lie in a batch as a []T, with no encoding
	framed  bool   // each item follows its length, since its own methods may fail to decode it
	item    *T     // the codec's argument, since a local variable would move to the heap
	encoded []byte // the item that is being sent
}

const frameSize = 4 // holds codec.MaxSize

// outbox is the batch that is being filled for one member, if there is one.
type outbox[T any] struct {
	room  []T // in the batch, if items lie in place
	items int // so far
	batch *batch
}

// name is how reports show a container.
type name string

func (n name) String() string { return string(n) }

var newMailboxKind = team.NewKind("dist.NewMailbox")

// NewMailbox is a collective call that makes a mailbox, and runs no handler. From
// then on handle is called for each item sent to the caller, with the sender's rank
// in the team. It may keep the item.
func NewMailbox[T any](t *pgas.Team, handle func(from int, item T)) *Mailbox[T] {
	const call = "dist: NewMailbox"
	if handle == nil {
		panic(call + ": nil handler")
	}
	return newMailbox(call, newMailboxKind, t, name(fmt.Sprintf("Mailbox[%v]", codec.For[T](call))), handle)
}

func newMailbox[T any](call string, kind *team.Kind, t *pgas.Team, name name, handle func(int, T)) *Mailbox[T] {
	core, c := (*team.Team)(t).Check(call), codec.For[T](call)
	core.Begin(kind, nil, team.Args{A: int(c.Layout())}, 0)
	core.Detail(name)
	core.Step()
	core.End()

	r, size := routerOf(call, core), mem.Size[T]()
	r.serial++
	m := &Mailbox[T]{
		outboxes: make([]outbox[T], r.size), router: r, id: r.serial, name: name, handle: handle,
		codec: c, inPlace: c.Flat() && size > 0 && size <= r.batchSize-headerSize, framed: c.Marshals(), item: new(T),
	}
	m.live, r.mailboxes[m.id] = m.outboxes, m
	return m
}

// Send copies item into a batch for the member of rank to. It is handled by the end
// of the next [Drain]. Outside a handler, Send may run handlers, and may wait for
// its target to call Send, Put or Drain. If one of those handlers panics, item has been sent.
func (m *Mailbox[T]) Send(to int, item T) {
	inline.Outer(func() {
		if uint(to) < uint(len(m.live)) {
			o := &m.live[to]
			if n := o.items; uint(n) < uint(len(o.room)) {
				o.room[n], o.items = item, n+1
				return
			}
		}
		m.send(to, item)
	})
}

//go:noinline
func (m *Mailbox[T]) send(to int, item T) {
	m.check("dist: Send")
	if uint(to) >= uint(len(m.live)) {
		panic(fmt.Sprintf("dist: Send: no rank %d in a team of %d", to, len(m.live)))
	}
	if posted := m.add("dist: Send", to, item); posted {
		m.router.settle("Send", to)
	}
}

func (m *Mailbox[T]) check(call string) {
	m.router.team.Check(call)
	if m.live == nil {
		panic(fmt.Sprintf("%s: use of a %s after Free or Finalize", call, m.name))
	}
}

// add buffers an item, and reports whether it posted a batch to make room. It
// neither waits nor runs handlers.
func (m *Mailbox[T]) add(call string, to int, item T) (posted bool) {
	m.router.enter(call, m.name)
	defer m.router.leave() // even if the item cannot be encoded
	o := &m.outboxes[to]
	if m.inPlace {
		if o.items == len(o.room) {
			posted = m.renew(to)
			o.room = mem.Slice[T](o.batch.data[headerSize:cap(o.batch.data)])
		}
		o.room[o.items] = item
		o.items++
		return posted
	}

	var zero T
	*m.item = item
	encoded := m.encoded[:0]
	if m.framed {
		encoded = append(encoded, make([]byte, frameSize)...)
	}
	encoded, err := m.codec.Append(encoded, m.item)
	*m.item = zero
	if err != nil {
		panic(fmt.Sprintf("%s: cannot send this item to a %s: %v", call, m.name, err))
	}
	if m.framed {
		binary.NativeEndian.PutUint32(encoded, uint32(len(encoded)-frameSize))
	}
	// The limit on their number is for items of no size, whose Send must poll as well.
	if b := o.batch; b == nil || b.long != nil || len(encoded) > cap(b.data)-len(b.data) || o.items == cap(b.data) {
		posted = m.renew(to)
	}
	b := o.batch
	o.items++
	if len(encoded) > cap(b.data)-len(b.data) {
		b.long, b.header().longSize, m.encoded = encoded, len(encoded), nil
	} else {
		b.data, m.encoded = append(b.data, encoded...), encoded
	}
	return posted
}

// renew gives an outbox an empty batch, and reports whether it had one to post.
func (m *Mailbox[T]) renew(to int) (posted bool) {
	r, o := m.router, &m.outboxes[to]
	posted = o.batch != nil
	if posted {
		m.post(to)
	} else {
		if len(m.filling) == 0 {
			r.list(m)
		}
		m.filling = append(m.filling, to)
	}
	o.batch = r.newBatch(to, header{kind: itemsKind, mailbox: m.id})
	return posted
}

func (m *Mailbox[T]) post(to int) {
	o := m.outboxes[to]
	m.outboxes[to] = outbox[T]{}
	o.batch.header().items = o.items
	if m.inPlace {
		o.batch.data = o.batch.data[:headerSize+o.items*mem.Size[T]()]
	}
	m.router.post(to, o.batch)
}

func (m *Mailbox[T]) flush() {
	for _, to := range m.filling {
		m.post(to)
	}
	m.filling = m.filling[:0]
}

func (m *Mailbox[T]) unsent() (items int, name string) {
	for _, to := range m.filling {
		items += m.outboxes[to].items
	}
	return items, string(m.name)
}

func (m *Mailbox[T]) deliver(d *delivery) {
	handle, from := m.handle, d.from
	if m.inPlace {
		items := mem.Prefix[T](d.data, d.items)
		for i := d.next; i < len(items); i++ {
			d.next = i + 1
			handle(from, items[i])
		}
		return
	}
	for d.next < d.items {
		d.next++
		m.decode(d)
		handle(from, *m.item)
	}
	var zero T
	*m.item = zero
}

// decode reads the item at d.offset into m.item.
func (m *Mailbox[T]) decode(d *delivery) {
	data := d.data[d.offset:]
	if m.framed {
		d.offset += frameSize + int(binary.NativeEndian.Uint32(data))
		data = data[frameSize:]
	}
	rest, err := m.codec.Decode(data, m.item)
	if err != nil {
		panic(fmt.Sprintf("dist: a %s cannot receive an item from rank %d: %v", m.name, d.from, err))
	}
	d.offset = len(d.data) - len(rest)
}

// Free ends the caller's use of the mailbox, and never blocks. What the caller has
// sent still goes out with the next Drain. An item that reaches it from now on
// fails the job.
func (m *Mailbox[T]) Free() {
	if m.router.mailboxes[m.id] == nil {
		panic(fmt.Sprintf("dist: Free: use of a %s after Free", m.name))
	}
	m.close()
	delete(m.router.mailboxes, m.id)
}

func (m *Mailbox[T]) close() { m.live = nil }
