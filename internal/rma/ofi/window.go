//go:build libfabric && cgo

package ofi

import (
	"runtime"
	"slices"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
)

// A window is exposed memory that RMA can reach. A PE announces its windows to each peer
// when they first talk, and later ones as they open, so only holders of the secret learn
// the keys. Until then, and on providers that offer no windows, all goes in packets. So it
// does if frames are encrypted, since RMA cannot be.
type window struct {
	offset, size int
	base, key    uint64 // base is what the provider calls the first byte
}

// transfers is the RMA with one peer.
//
// The provider shows nothing of an operation until it ends, and frames queue behind it. So a transfer
// goes in parts, and only as many bytes are in flight as the link has lately carried in a fraction of the
// timeout. The target sees nothing even of the parts, so each is reported to it as a frame would be.
type transfers struct {
	windows   []window    // the peer's
	announced int         // how many of ours it has been sent
	queue     []*transfer // those with parts to start, oldest first
	bytes     int         // in flight
	budget    int         // the limit on those
}

// transfer is an RMA write or read.
type transfer struct {
	write       bool
	local       []byte // what has not been started
	remote, key uint64
	parts       int // in flight
	done        func()
	pinner      runtime.Pinner // the local end may be in Go's heap
}

// part is a piece of a transfer that is in flight.
type part struct {
	transfer *transfer
	size     int
	ahead    int // the bytes in flight once it had started
	started  time.Duration
}

const (
	minBudget      = 32 << 10
	firstBudget    = 256 << 10
	maxBudget      = 8 << 20
	partsPerBudget = 4
)

func (n *Network) usesWindows() bool { return n.config.Plain && n.fabric.offersWindows }

// Expose implements rma.DirectTransport.
func (n *Network) Expose(offset int, memory []byte) {
	if !n.usesWindows() {
		return
	}
	key, err := n.fabric.openWindow(memory)
	if err != nil {
		return // packets still reach it
	}
	w := window{offset: offset, size: len(memory), key: key}
	if n.fabric.virtualAddresses {
		w.base = uint64(mem.Address(memory))
	}
	n.windows = append(n.windows, w)
	for _, p := range n.known {
		n.markPending(p)
	}
}

// Reaches implements rma.DirectTransport.
func (n *Network) Reaches(pe, offset, size int) bool {
	return n.usesWindows() && n.peer(pe).window(offset, size) != nil
}

func (p *peer) window(offset, size int) *window {
	for i, w := range slices.Backward(p.windows) {
		if offset >= w.offset && offset-w.offset <= w.size-size {
			return &p.windows[i]
		}
	}
	return nil
}

// StartWrite implements rma.DirectTransport.
func (n *Network) StartWrite(pe, offset int, src []byte, done func()) {
	n.start(n.peer(pe), offset, &transfer{write: true, local: src, done: done})
}

// StartRead implements rma.DirectTransport.
func (n *Network) StartRead(pe, offset int, dst []byte, done func()) {
	n.start(n.peer(pe), offset, &transfer{local: dst, done: done})
}

func (n *Network) start(p *peer, offset int, t *transfer) {
	w := p.window(offset, len(t.local))
	t.remote, t.key = w.base+uint64(offset-w.offset), w.key
	p.queue, n.joined = append(p.queue, t), true
	if !n.startParts(p) {
		n.markPending(p)
	}
}

// startParts starts what the budget allows, and reports whether the provider has taken it all.
func (n *Network) startParts(p *peer) bool {
	for len(p.queue) > 0 && p.bytes < p.budget && p.broken == nil {
		op := n.take(&n.idleParts, 0)
		if op == nil {
			return false
		}
		t := p.queue[0]
		size := min(len(t.local), p.budget/partsPerBudget, n.fabric.maxMessage)
		if t.parts == 0 {
			t.pinner.Pin(&t.local[0])
		}
		if p.refusal = n.fabric.transfer(p.address, op, t.write, t.local[:size], t.remote, t.key); p.refusal != nil {
			n.idleParts = append(n.idleParts, op)
			t.unpinIfIdle()
			return false
		}
		n.inFlight++
		n.setBusy(true)
		t.parts++
		p.bytes += size
		op.peer, op.part = p, part{t, size, p.bytes, host.Now()}
		t.local, t.remote = t.local[size:], t.remote+uint64(size)
		if len(t.local) == 0 {
			p.queue = slices.Delete(p.queue, 0, 1)
		}
	}
	return true
}

// unpinIfIdle keeps a buffer pinned only while the provider has some of it, however the transfer ends.
func (t *transfer) unpinIfIdle() {
	if t.parts == 0 {
		t.pinner.Unpin()
	}
}

func (n *Network) completePart(op *operation) {
	p, ended, t := op.peer, op.part, op.transfer
	op.part, n.idleParts = part{}, append(n.idleParts, op)
	p.bytes -= ended.size
	t.parts--
	t.unpinIfIdle()
	if p.broken != nil {
		p.awaited = p.sent + 1 // the transfer never ends, so the watch must report it
		return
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
		t.done()
	}
}
