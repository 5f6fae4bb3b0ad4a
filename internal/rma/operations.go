package rma

import (
	"runtime"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// Target is the memory that an operation works on, and the order that it keeps there.
type Target struct {
	PE     int
	Memory []byte
	Event  park.Eventcount // notified after a write, unless it is zero
	Order  Order
}

// Order is what an operation on another node promises.
type Order uint8

const (
	// Relaxed is the program's order, which is the memory model's: Fence orders such
	// operations, Quiet completes them, and a [Scheduler] delays and reorders them.
	Relaxed Order = iota

	// InOrder is for the library's own protocols. Writes take effect on each PE in the order
	// of the calls. Quiet does not cover them, or every barrier would wait for the last one's
	// flags. So a protocol must await or Settle its writes before their target is freed.
	InOrder

	// InOrderQuieted is InOrder, and covered by Quiet.
	InOrderQuieted

	// Signalled is InOrder for a put that may overtake earlier writes, and whose target waits
	// for a later one. By RMA, that saves a round trip before it and a packet after it.
	Signalled
)

func (o Order) isQuieted() bool { return o == Relaxed || o == InOrderQuieted }

// Ordered returns an InOrder target.
func Ordered(pe int, memory []byte) Target { return Target{PE: pe, Memory: memory, Order: InOrder} }

// OrderedWord returns an InOrder target for an atomic.
func OrderedWord(pe int, word *uint64) Target { return Ordered(pe, mem.Bytes(mem.One(word))) }

// wake follows a write on this node.
func (t *Target) wake() {
	if t.Event != (park.Eventcount{}) {
		mem.FullFence() // between the write and the look for waiters
		t.Event.Notify()
	}
}

// remote is a Target on another node, in the terms of records.
type remote struct {
	pe, offset int
	notify     head // 0 for none
	order      Order
}

func (e *Endpoint) locate(t *Target) remote {
	regions := *e.regions.Load()
	return remote{t.PE, regions.mustOffset(t.Memory), regions.notifyHead(t.Event), t.Order}
}

// Put writes src, which may then be reused. Like every write, it leaves this node with
// the next Flush or wait, or else within a few milliseconds.
func (e *Endpoint) Put(t Target, src []byte) {
	if e.local[t.PE] {
		mem.Copy(t.Memory, src)
		t.wake()
		return
	}
	if 0 < len(src) && len(src) <= wordSize {
		e.putWord(&t, StoreCode(len(src)), toWord(src))
		return
	}
	r := e.locate(&t)
	p := e.lockFor(r.pe)
	defer e.mu.Unlock()
	if !e.putDirect(p, r, src) {
		e.putInPackets(p, r, src)
	}
}

// PutNBI is Put, except that it may read src as late as the next Quiet or Complete. Until
// then even an InOrder one keeps no order with later calls.
func (e *Endpoint) PutNBI(t Target, src []byte) {
	if e.local[t.PE] || t.Order == Relaxed && len(src) <= wordSize && e.scheduler == nil {
		e.Put(t, src)
		return
	}
	r := e.locate(&t)
	p := e.lockFor(r.pe)
	defer e.mu.Unlock()
	switch {
	case e.writesDirect(r, len(src)):
		e.startWrite(p, r, src)
	case e.holds(r):
		e.holdPuts(p, r, src)
	default:
		e.putInPackets(p, r, src)
		if r.order != Relaxed {
			e.askToConfirm(p) // now, so that the round trips to several PEs overlap
		}
	}
}

// PutSignal is Put, and then an atomic on the same PE that does not overtake it. Both leave at once.
func (e *Endpoint) PutSignal(t Target, src []byte, signal Target, a Atomic) {
	if e.local[t.PE] {
		e.Put(t, src)
		e.Update(signal, a)
		return
	}
	r, s := e.locate(&t), e.locate(&signal)
	p := e.lockFor(r.pe)
	defer e.mu.Unlock()
	if e.holds(r) {
		e.scheduler.StartFenced(p.pe)
		r.order = InOrderQuieted
	}
	if !e.putDirect(p, r, src) {
		e.putInPackets(p, r, src)
	}
	if len(src) == 0 {
		e.throttle(p)
	}
	e.update(p, s, a)
	e.flush()
}

func (e *Endpoint) putInPackets(p *peer, r remote, src []byte) {
	for len(src) > 0 { // slices.Chunk would move src to the Go heap
		part := src[:min(len(src), maxBody)]
		if len(part) == maxBody && p.backlog.len() > 0 {
			e.step() // the transport learns only from a poll that it has room again
		}
		e.throttle(p)
		if e.holds(r) {
			e.holdPut(p, r, append([]byte(nil), part...))
		} else {
			e.recordPut(p, r, part)
		}
		src, r.offset = src[len(part):], r.offset+len(part)
	}
}

func (e *Endpoint) recordPut(p *peer, r remote, src []byte) {
	move(e.record(p, newHead(putRecord, 0, r.offset), uint64(len(src)), len(src)), src)
	e.wrote(p, r)
}

// Mirror copies memory, and then a word, from this node to the same places on a PE of
// another, and notifies an eventcount there.
func (e *Endpoint) Mirror(pe int, memory []byte, word *uint64, event park.Eventcount) {
	signal := Target{pe, mem.Bytes(mem.One(word)), event, InOrderQuieted}
	e.PutSignal(Ordered(pe, memory), memory, signal, Atomic{Op: Swap, Value: *word})
}

// Update carries out an atomic, and does not wait for it. Whoever sees the effect of an
// InOrder one sees the earlier writes.
func (e *Endpoint) Update(t Target, a Atomic) {
	if e.local[t.PE] {
		a.apply(t.Memory)
		t.wake()
		return
	}
	if a.Op != CompareSwap {
		e.putWord(&t, UpdateCode(a), a.Value)
		return
	}
	r := e.locate(&t)
	p := e.lockFor(r.pe)
	defer e.mu.Unlock()
	e.throttle(p)
	e.update(p, r, a)
}

func (e *Endpoint) update(p *peer, r remote, a Atomic) {
	if e.holds(r) {
		e.holdUpdate(p, r, a)
		return
	}
	e.recordAtomic(p, updateRecord, r.offset, a)
	e.wrote(p, r)
}

func (e *Endpoint) recordAtomic(p *peer, k kind, offset int, a Atomic) {
	h := newHead(k, a.code(), offset)
	if a.Op == CompareSwap {
		*mem.At[uint64](e.record(p, h, a.Value, wordSize)) = a.Compare
	} else {
		e.record(p, h, a.Value, 0)
	}
}

// Fetch carries out an atomic now, and returns the old value.
func (e *Endpoint) Fetch(t Target, a Atomic) (old uint64) {
	if a.Op == Load {
		t.Event = park.Eventcount{}
	}
	if e.local[t.PE] {
		old = a.apply(t.Memory)
		t.wake()
		return old
	}
	r := e.locate(&t)
	p := e.lockFor(r.pe)
	defer e.mu.Unlock()
	e.throttle(p)
	if e.holds(r) {
		e.scheduler.StartFenced(p.pe)
	}
	w := newWaiter()
	defer w.free()
	reply := w.bounce(a.Number.size())
	e.askToFetch(p, r, a, reply)
	p.replies.enlist(w)
	e.await(w)
	return a.Number.load(reply)
}

// Apply is an InOrder Update. On this node it builds no Target, which would slow a lock by a quarter.
func (e *Endpoint) Apply(pe int, word *uint64, a Atomic) {
	if e.local[pe] {
		a.applyTo(word)
		return
	}
	e.Update(OrderedWord(pe, word), a)
}

// Exchange is the same for Fetch.
func (e *Endpoint) Exchange(pe int, word *uint64, a Atomic) (old uint64) {
	if e.local[pe] {
		return a.applyTo(word)
	}
	return e.Fetch(OrderedWord(pe, word), a)
}

// FetchNBI is Fetch, except that the old value is in dst only by the next Quiet or Complete.
func (e *Endpoint) FetchNBI(dst []byte, t Target, a Atomic) {
	if e.local[t.PE] {
		a.Number.store(dst, e.Fetch(t, a))
		return
	}
	if a.Op == Load {
		t.Event = park.Eventcount{}
	}
	r := e.locate(&t)
	p := e.lockFor(r.pe)
	defer e.mu.Unlock()
	e.throttle(p)
	if e.holds(r) {
		e.holdFetch(p, r, a, dst)
	} else {
		e.askToFetch(p, r, a, dst)
	}
	e.cover(p, r.order)
}

// Get fills dst now.
func (e *Endpoint) Get(dst []byte, t Target) {
	if e.local[t.PE] {
		mem.Copy(dst, t.Memory)
		return
	}
	offset := e.regions.Load().mustOffset(t.Memory)
	w := newWaiter()
	defer w.free()
	p := e.lockFor(t.PE)
	defer e.mu.Unlock()
	if len(dst) >= lendFrom {
		if lent, ok := e.lend(dst, touchForWriting); ok {
			e.read(p, lent, offset, w)
			runtime.KeepAlive(dst)
			return
		}
	}
	for len(dst) > 0 {
		bounce := w.bounce(min(len(dst), maxBounce))
		e.read(p, bounce, offset, w)
		move(dst[:len(bounce)], bounce)
		dst, offset = dst[len(bounce):], offset+len(bounce)
	}
}

func (e *Endpoint) read(p *peer, dst []byte, offset int, w *waiter) {
	if len(dst) >= e.directFrom.read {
		e.startRead(p, dst, offset)
		p.transfers.enlist(w)
	} else {
		e.askToGet(p, dst, offset)
	}
	p.replies.enlist(w)
	e.await(w)
}

// GetNBI fills dst by the next Quiet or Complete, and may read the target at any time until then.
func (e *Endpoint) GetNBI(dst []byte, t Target) {
	if e.local[t.PE] {
		mem.Copy(dst, t.Memory)
		return
	}
	r := e.locate(&t)
	p := e.lockFor(r.pe)
	defer e.mu.Unlock()
	switch {
	case len(dst) >= e.directFrom.read:
		e.startRead(p, dst, r.offset)
	case e.holds(r):
		e.holdGets(p, dst, r.offset)
	default:
		e.askToGet(p, dst, r.offset)
	}
	e.cover(p, r.order)
}

// Notify notifies an eventcount in a PE's memory, after the InOrder writes so far, and flushes.
func (e *Endpoint) Notify(pe int, event park.Eventcount) {
	if e.local[pe] {
		event.Notify()
		return
	}
	p := e.lockFor(pe)
	defer e.mu.Unlock()
	e.notifyLater(p, e.regions.Load().notifyHead(event))
	e.flush()
}
