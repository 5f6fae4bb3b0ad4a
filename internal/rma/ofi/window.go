//go:build libfabric && cgo

package ofi

import (
	"slices"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/mem"
)

// A window is exposed memory that RMA can reach. Its key travels in a frame, so only holders of the
// secret learn it. If frames are encrypted there are no windows, since RMA cannot be.
//
// Over TCP a window is a whole mapping, announced to each peer when they first talk. On a card it
// is a pinned chunk (pin.go), which a peer asks for when it first needs it, and gives up when
// its owner withdraws it. This file is that peer's side.
type window struct {
	alloc.Block
	base, key uint64 // base is what the provider calls the first byte
}

// A grant answers a request for windows. They follow it in its frame.
type grant struct {
	refused alloc.Block // where packets must serve
}

// remoteWindows is what is known of a peer's windows.
type remoteWindows struct {
	windows   alloc.Tree[window] // by last byte
	requested bool               // a grant is due
	refusals  []refusal          // the latest last
	releasing []alloc.Block      // withdrawn, and not yet answered
}

// A refusal is forgotten after a while, since the peer's budget may have room again.
type refusal struct {
	alloc.Block
	until uint64 // a tick
}

const (
	maxRefusals  = 16
	refusalTicks = 4
)

func lastByte(b alloc.Block) alloc.Key { return alloc.Key{Major: b.End() - 1} }

func overlap(a, b alloc.Block) bool { return a.Offset < b.End() && b.Offset < a.End() }

// HasRMA implements rma.DirectTransport.
func (n *Network) HasRMA() bool { return n.config.Plain && n.fabric.offersWindows || n.Pins() }

// Expose implements rma.DirectTransport.
func (n *Network) Expose(offset int, memory []byte) {
	switch {
	case n.Pins():
		n.mappings = append(n.mappings, mapping{offset, memory})
	case n.HasRMA():
		r, err := n.fabric.register(memory, forPeers)
		if err != nil {
			return // packets still reach it
		}
		n.windows = append(n.windows, n.window(offset, memory, r))
		for _, p := range n.known {
			n.markPending(p)
		}
		// So the window goes ahead of later packets: if a frame is held, Send refuses those until advance has sent both.
		// A peer that is not yet known gets it after its first packet, and until then uses packets itself.
		n.advancePending()
	}
}

func (n *Network) window(offset int, memory []byte, r registration) window {
	w := window{Block: alloc.Block{Offset: offset, Size: len(memory)}, key: r.key}
	if n.fabric.virtualAddresses {
		w.base = uint64(mem.Address(memory))
	}
	return w
}

// Reach implements rma.DirectTransport.
func (n *Network) Reach(pe, offset, size int) (length int, direct bool) {
	p := n.peer(pe)
	next, found := p.windowFrom(offset)
	for found && next.Offset <= offset+length && length < size {
		length = next.End() - offset
		next, found = p.windowFrom(next.End())
	}
	if length > 0 {
		return min(length, size), true
	}
	if found {
		size = min(size, next.Offset-offset)
	}
	if !n.Pins() || n.hasLeft(p) {
		return size, false
	}
	for _, r := range p.refusals {
		if r.Offset <= offset && offset < r.End() && n.ticks < r.until {
			return min(size, r.End()-offset), false
		}
	}
	if !p.requested {
		p.requested, n.joined = true, true
		n.tell(p, requestFrame, mem.Bytes([]alloc.Block{{Offset: offset, Size: size}}))
	}
	return 0, false
}

// windowFrom returns the first window that ends after an offset.
func (w *remoteWindows) windowFrom(offset int) (window, bool) {
	return w.windows.Ceiling(alloc.Key{Major: offset})
}

func (w *remoteWindows) learn(windows []window) {
	for _, each := range windows {
		w.forget(each.Block)
		w.windows.Insert(lastByte(each.Block), each)
	}
}

func (w *remoteWindows) forget(block alloc.Block) {
	for old, found := w.windowFrom(block.Offset); found && old.Offset < block.End(); old, found = w.windowFrom(block.Offset) {
		w.windows.Delete(lastByte(old.Block))
	}
}

func (n *Network) takeGrant(p *peer, g *grant, windows []window) {
	p.learn(windows)
	p.requested = false
	if g.refused.Size > 0 {
		p.refusals = append(p.refusals[max(len(p.refusals)+1-maxRefusals, 0):], refusal{g.refused, n.ticks + refusalTicks})
	}
}

// giveUp starts no more transfers through the windows of a block.
func (n *Network) giveUp(p *peer, block alloc.Block) {
	p.forget(block)
	p.refusals, p.releasing = nil, append(p.releasing, block)
	n.release(p)
}

// release answers a peer's withdrawals, in order, each once no transfer is left in its block.
func (n *Network) release(p *peer) {
	inUse := func(t *transfer) bool { return overlap(t.whole, p.releasing[0]) }
	for len(p.releasing) > 0 && !slices.ContainsFunc(p.unfinished, inUse) {
		p.releasing = slices.Delete(p.releasing, 0, 1)
		n.tell(p, releaseFrame, nil)
	}
}

// handleNotice takes a frame about windows.
func (n *Network) handleNotice(p *peer, k kind, body []byte) {
	switch {
	case k == releaseFrame && len(p.withdrawals) > 0:
		p.withdrawals[0].unanswered--
		p.withdrawals = slices.Delete(p.withdrawals, 0, 1)
	case len(body) < mem.Size[alloc.Block]():
	case k == windowFrame:
		p.learn(windowsIn(body))
	case k == requestFrame:
		n.grant(p, *mem.At[alloc.Block](body))
	case k == grantFrame:
		n.takeGrant(p, mem.At[grant](body), windowsIn(body[mem.Size[grant]():]))
	case k == withdrawFrame:
		n.giveUp(p, *mem.At[alloc.Block](body))
	}
}

func windowsIn(body []byte) []window {
	if len(body) < mem.Size[window]() {
		return nil
	}
	return mem.Slice[window](body)
}
