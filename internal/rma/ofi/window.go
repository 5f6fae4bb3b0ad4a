//go:build libfabric && cgo

package ofi

import (
	"runtime"
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
)

// A window is exposed memory that RMA can reach. A PE announces its windows to each peer
// when they first talk, and later ones as they open, so only holders of the secret learn
// the keys. Until then, and on providers that offer no windows, all goes in packets.
type window struct {
	offset, size int
	base, key    uint64 // base is what the provider calls the first byte
}

// transfer is an RMA write or read. It goes in parts, whose completions show that the peer is alive.
type transfer struct {
	write       bool
	local       []byte // what has not been started
	remote, key uint64
	parts       int // in flight
	done        func()
	pinner      runtime.Pinner // the local end may be in Go's heap
}

const (
	maxPart  = 4 << 20
	maxParts = 8 // in flight to one peer
)

// Expose implements rma.DirectTransport.
func (n *Network) Expose(offset int, memory []byte) {
	if !n.fabric.offersWindows {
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
	for _, p := range n.peers {
		n.attend(p)
	}
}

// Reaches implements rma.DirectTransport.
func (n *Network) Reaches(pe, offset, size int) bool {
	return n.fabric.offersWindows && n.peer(pe).window(offset, size) != nil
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
	t.pinner.Pin(&t.local[0])
	p.transfers = append(p.transfers, t)
	n.attend(p)
	n.startParts(p)
}

func (n *Network) startParts(p *peer) {
	for len(p.transfers) > 0 && p.parts < maxParts && p.broken == nil {
		op := n.take(&n.idleTransfers, 0)
		if op == nil {
			return
		}
		t := p.transfers[0]
		size := min(len(t.local), maxPart, n.fabric.maxMessage)
		err := n.fabric.transfer(p.address, op, t.write, t.local[:size], t.remote, t.key)
		if !n.accepted(p, err) {
			n.idleTransfers = append(n.idleTransfers, op)
			return
		}
		op.peer, op.transfer = p, t
		p.parts++
		t.parts++
		t.local, t.remote = t.local[size:], t.remote+uint64(size)
		if len(t.local) == 0 {
			p.transfers = slices.Delete(p.transfers, 0, 1)
		}
	}
}

func (t *transfer) partDone() {
	t.parts--
	if t.parts == 0 && len(t.local) == 0 {
		t.pinner.Unpin()
		t.done()
	}
}
