//go:build libfabric && cgo

package ofi

import (
	"os"
	"slices"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
)

// This file pins the PE's own memory for a card, a chunk at a time as transfers need it.
//
// A card keeps the pages that it was given. If a hole is punched in them, the program gets new pages
// and the card goes on using the old ones, without any error. So a pin lies within one allocation, which
// is offered after it is made and withdrawn before its pages go back:
//
//  1. The allocation is no longer offered, so no new pin is made in it.
//  2. Each peer that has a key gets a frame, after the one with the key. It forgets the key, and
//     answers once its transfers there have completed. The answer follows them on the same connection,
//     so their bytes are in place: see rma/direct.go.
//  3. When all have answered and none of our own parts uses a pin, it is closed. By fi_mr(3), an
//     operation that came later could fail or reach invalid memory.
//
// The PEs of a node withdraw a per-node object each for itself, so one may do so after another has punched it.
// Nobody uses those keys: a sync step lies between the withdrawals and the next use of that memory.
//
// A pin is rounded out to pages, but one that an allocation shares with its neighbours is not punched.
type pins struct {
	mappings    []mapping
	allocations alloc.Tree[*allocation] // by last byte
	withdrawals []*withdrawal
	pinned      int // bytes, as the kernel counts them
	pinBudget   int
	bounces     int // parts in flight that are copied through a buffer
}

// mapping is exposed memory.
type mapping struct {
	offset int
	memory []byte
}

type allocation struct {
	alloc.Block
	memory  []byte
	pins    map[int]*pin   // by chunk
	holders map[*peer]bool // they may have keys
}

type pin struct {
	window
	registration
	cost  int
	parts int // our own that are in flight
}

type withdrawal struct {
	*allocation
	unanswered int
	done       func()
}

const (
	chunkSize = 1 << 20
	maxGrant  = 16 // chunks: pinning takes time, in which the PE serves nobody
)

// Pins implements rma.PinningTransport.
func (n *Network) Pins() bool { return n.config.Plain && n.fabric.pinsWindows }

// Offer implements rma.PinningTransport.
func (n *Network) Offer(block alloc.Block) {
	for _, m := range n.mappings {
		if start := block.Offset - m.offset; start >= 0 && start <= len(m.memory)-block.Size {
			n.allocations.Insert(lastByte(block), &allocation{Block: block, memory: m.memory[start:][:block.Size]})
			return
		}
	}
}

func (n *Network) allocationFrom(offset int) (*allocation, bool) {
	return n.allocations.Ceiling(alloc.Key{Major: offset})
}

// pinAt returns the pin that holds an offset of an allocation, or nil if it would take more than a budget.
func (n *Network) pinAt(a *allocation, offset, budget int) *pin {
	chunk := offset / chunkSize
	if known := a.pins[chunk]; known != nil {
		return known
	}
	from, to, page := max(chunk*chunkSize, a.Offset), min((chunk+1)*chunkSize, a.End()), os.Getpagesize()
	memory, cost := a.memory[from-a.Offset:to-a.Offset], alloc.RoundUp(to, page)-from&^(page-1)
	if n.pinned+cost > budget {
		return nil
	}
	r, err := n.fabric.register(memory, forPeers|forTransfers)
	if err != nil {
		return nil // something else has used up the limit, and packets still serve
	}
	// On Linux before 5.12, libibverbs hides what it pins from children. A shared mapping needs no such care.
	for _, m := range n.mappings {
		if start, within := mem.Within(m.memory, memory); within {
			host.KeepAcrossFork(m.memory[start&^(page-1) : start+len(memory)])
		}
	}
	if a.pins == nil {
		a.pins, a.holders = map[int]*pin{}, map[*peer]bool{}
	}
	a.pins[chunk] = &pin{window: n.window(from, memory, r), registration: r, cost: cost}
	n.pinned += cost
	return a.pins[chunk]
}

// pinLocal returns the pin that the local end of a transfer starts in, if any, and as much of that end as
// can go with it. This end can be copied instead, so it leaves half of the budget to peers.
func (n *Network) pinLocal(local []byte) (*pin, []byte) {
	for _, m := range n.mappings {
		start, within := mem.Within(m.memory, local)
		if !within {
			continue
		}
		offset := m.offset + start
		if a, found := n.allocationFrom(offset); found && a.Offset <= offset {
			if p := n.pinAt(a, offset, n.pinBudget/2); p != nil {
				return p, local[:min(len(local), p.End()-offset)]
			}
		}
	}
	return nil, local
}

// grant answers a request with the windows that its block starts with, or else with a refusal of its start.
func (n *Network) grant(p *peer, wanted alloc.Block) {
	var windows []window
	refused := wanted
	if a, found := n.allocationFrom(wanted.Offset); found && a.Offset > wanted.Offset {
		refused.Size = min(wanted.Size, a.Offset-wanted.Offset)
	} else if found {
		for at := wanted.Offset; at < min(wanted.End(), a.End()) && len(windows) < maxGrant; {
			pinned := n.pinAt(a, at, n.pinBudget)
			if pinned == nil {
				break
			}
			windows, at, refused = append(windows, pinned.window), pinned.End(), alloc.Block{}
			a.holders[p] = true
		}
	}
	n.tell(p, grantFrame, slices.Concat(mem.Bytes([]grant{{refused}}), mem.Bytes(windows)))
}

// Withdraw implements rma.PinningTransport.
func (n *Network) Withdraw(block alloc.Block, done func()) (started int) {
	for a, found := n.allocationFrom(block.Offset); found && a.Offset < block.End(); a, found = n.allocationFrom(block.Offset) {
		n.allocations.Delete(lastByte(a.Block))
		if len(a.pins) == 0 {
			continue
		}
		w := &withdrawal{a, len(a.holders), done}
		for p := range a.holders {
			p.withdrawals = append(p.withdrawals, w)
			n.tell(p, withdrawFrame, mem.Bytes([]alloc.Block{a.Block}))
		}
		n.withdrawals = append(n.withdrawals, w)
		n.setBusy(true)
		started++
	}
	return started
}

// endWithdrawals closes the pins that nobody uses any more.
func (n *Network) endWithdrawals() {
	n.withdrawals = slices.DeleteFunc(n.withdrawals, func(w *withdrawal) bool {
		if w.unanswered > 0 {
			return false
		}
		for _, p := range w.pins {
			if p.parts > 0 {
				return false
			}
		}
		n.unpin(w.allocation)
		w.done()
		return true
	})
}

func (n *Network) unpin(a *allocation) {
	for _, p := range a.pins {
		n.fabric.deregister(p.registration)
		n.pinned -= p.cost
	}
	a.pins, a.holders = nil, nil
}

// unpinAll follows a Drain, before which every PE has completed its transfers. All forget their keys there,
// so no frame is needed.
func (n *Network) unpinAll() {
	for a, found := n.allocationFrom(0); found; a, found = n.allocationFrom(a.End()) {
		n.unpin(a)
	}
	for _, p := range n.known {
		p.remoteWindows = remoteWindows{}
	}
}
