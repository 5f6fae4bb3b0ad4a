//go:build libfabric && cgo

package ofi

import (
	"runtime"
	"slices"
	"time"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
)

// transfers is the RMA with one peer.
//
// The provider shows nothing of an operation until it ends, and frames queue behind it. So a transfer
// goes in parts, and only as many bytes are in flight as the link has lately carried in a fraction of the
// timeout. The target sees nothing even of the parts, so each is reported to it as a frame would be.
type transfers struct {
	queue      []*transfer // those with parts to start, oldest first
	unfinished []*transfer
	bytes      int // in flight
	budget     int // the limit on those
}

// transfer is an RMA write or read.
type transfer struct {
	write   bool
	whole   alloc.Block // of the peer's memory
	local   []byte      // what has not been started
	windows []window    // that cover as much
	parts   int         // in flight
	done    func()
	pinner  runtime.Pinner // the local end may be in Go's heap
}

// part is a piece of a transfer that is in flight. On a card it uses a pin, or else its operation's buffer.
type part struct {
	transfer *transfer
	local    []byte
	pin      *pin
	ahead    int // the bytes in flight once it had started
	started  time.Duration
}

const (
	minBudget      = 32 << 10
	firstBudget    = 256 << 10
	maxBudget      = 8 << 20
	partsPerBudget = 4

	maxBounces = 16 // once this many buffers are in flight in all, each peer gets one at a time
)

// StartWrite implements rma.DirectTransport.
func (n *Network) StartWrite(pe, offset int, src []byte, done func()) {
	n.start(n.peer(pe), offset, &transfer{write: true, local: src, done: done})
}

// StartRead implements rma.DirectTransport.
func (n *Network) StartRead(pe, offset int, dst []byte, done func()) {
	n.start(n.peer(pe), offset, &transfer{local: dst, done: done})
}

func (n *Network) start(p *peer, offset int, t *transfer) {
	t.whole = alloc.Block{Offset: offset, Size: len(t.local)}
	for offset < t.whole.End() {
		w, found := p.windowFrom(offset)
		if !found || w.Offset > offset {
			panic("ofi: a transfer goes beyond what Reach allowed")
		}
		t.windows, offset = append(t.windows, w), w.End()
	}
	p.queue, p.unfinished, n.joined = append(p.queue, t), append(p.unfinished, t), true
	if !n.startParts(p) {
		n.markPending(p)
	}
}

// startParts starts what the budget allows, and reports whether the provider has taken it all.
func (n *Network) startParts(p *peer) bool {
	for len(p.queue) > 0 && p.bytes < p.budget && p.broken == nil {
		t := p.queue[0]
		w, offset := t.windows[0], t.whole.End()-len(t.local)
		op, from, descriptor := n.prepare(p, t, t.local[:min(len(t.local), w.End()-offset, p.budget/partsPerBudget, n.fabric.maxMessage)])
		if op == nil {
			return false
		}
		if p.refusal = n.fabric.transfer(p.address, op, t.write, from, descriptor, w.base+uint64(offset-w.Offset), w.key); p.refusal != nil {
			n.retire(op)
			return false
		}
		n.inFlight++
		n.setBusy(true)
		p.bytes += len(from)
		op.peer, op.ahead, op.started = p, p.bytes, host.Now()
		t.local = t.local[len(from):]
		if offset+len(from) == w.End() {
			t.windows = t.windows[1:]
		}
		if len(t.local) == 0 {
			t.local, p.queue = nil, slices.Delete(p.queue, 0, 1)
		}
	}
	return true
}

// prepare returns an operation for the start of some local memory, and what the provider is to use in its
// place. It returns nil if none is free.
//
// A card needs that memory registered. The program's private memory never is, since Go and malloc give
// pages back to the system and use their addresses again, unseen by the card. It is copied instead.
func (n *Network) prepare(p *peer, t *transfer, local []byte) (op *operation, from []byte, d descriptor) {
	var pinned *pin
	if n.Pins() {
		pinned, local = n.pinLocal(local)
	}
	switch {
	case !n.Pins():
		if op = n.take(&n.idleParts, 0); op == nil {
			return nil, nil, nil
		}
		if from = local; t.parts == 0 {
			t.pinner.Pin(&local[0])
		}
	case pinned != nil:
		if op = n.take(&n.idleParts, 0); op == nil {
			return nil, nil, nil
		}
		from, d = local, pinned.descriptor
		pinned.parts++
	default:
		if n.bounces >= maxBounces && p.bytes > 0 {
			return nil, nil, nil
		}
		if op = n.take(&n.idleSends, maxFrame); op == nil {
			return nil, nil, nil
		}
		local = local[:min(len(local), MaxPacket)]
		from, d = op.buffer[:len(local)], op.descriptor
		n.bounces++
		if t.write {
			copy(from, local)
		}
	}
	t.parts++
	op.part = part{transfer: t, local: local, pin: pinned}
	return op, from, d
}

// retire undoes prepare. So a buffer is held only while the provider has some of it, however the transfer ends.
func (n *Network) retire(op *operation) {
	if op.transfer.parts--; op.transfer.parts == 0 {
		op.transfer.pinner.Unpin()
	}
	if op.pin != nil {
		op.pin.parts--
	}
	if op.buffer != nil {
		n.bounces--
		n.idleSends = append(n.idleSends, op)
	} else {
		n.idleParts = append(n.idleParts, op)
	}
	op.part = part{}
}

func (n *Network) completePart(op *operation) {
	p, ended, t := op.peer, op.part, op.transfer
	n.retire(op)
	p.bytes -= len(ended.local)
	if p.broken != nil {
		p.awaited = p.sent + 1 // the transfer never ends, so the watch must report it
		return
	}
	if !t.write {
		copy(ended.local, op.buffer) // if it went through one
	}

	diag.NoteProgress()
	p.owesAck = true
	if len(p.early) == 0 {
		p.heard()
	}
	perTick := float64(ended.ahead) * float64(n.period) / float64(max(host.Now()-ended.started, 1))
	p.budget = int(max(min(2*perTick, float64(2*p.budget), maxBudget), minBudget))
	if len(p.queue) > 0 {
		n.markPending(p)
	}
	if t.parts == 0 && len(t.local) == 0 {
		p.unfinished = slices.DeleteFunc(p.unfinished, func(other *transfer) bool { return other == t })
		n.release(p)
		t.done()
	}
}
