//go:build libfabric && cgo

package ofi

import (
	"fmt"
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
)

// peer is the traffic with one PE.
type peer struct {
	pe                  int
	address             fabricAddress
	sendKey, receiveKey streamKey

	// Frames to it.
	sent, acked uint64
	awaited     uint64     // it owes an acknowledgement of this many
	longSent    uint64     // this many include the last long packet
	sends       int        // whose buffers the provider has
	held        *operation // one that is sealed, and that the provider has refused

	// Frames from it.
	received, reported uint64
	early              map[uint64][]byte // those that overtook one, by sequence number
	owesAck            bool              // we do, by the next tick
	ackDue             bool              // we do, now

	finalSent, finalHeard uint64 // the numbers in the latest final frames
	abandoned             bool   // it is leaving or has left, and we have given up on its answer

	refusal   error // the provider's answer to the last operation, which is tried again
	broken    error // an operation has ended with this, so data may be lost
	isPending bool  // it is listed in Network.pending

	notices     []notice      // frames about windows, to be sent in order
	announced   int           // how many of our windows it has been sent, over TCP
	withdrawals []*withdrawal // that it has yet to answer, oldest first

	remoteWindows
	transfers
	silence silence
}

type notice struct {
	kind kind
	body []byte
}

func (n *Network) peer(pe int) *peer {
	if p := n.peers[pe]; p != nil {
		return p
	}
	return n.newPeer(pe)
}

func (n *Network) newPeer(pe int) *peer {
	p := &peer{pe: pe, transfers: transfers{budget: firstBudget}}
	p.address, p.broken = n.fabric.insert(n.addresses[pe])
	n.peers[pe], n.known = p, append(n.known, p)
	n.markPending(p)
	return p
}

// name returns a PE's name for a report.
func (n *Network) name(pe int) string {
	if n.config.HostName == nil {
		return fmt.Sprint("PE ", pe)
	}
	return fmt.Sprintf("PE %d on %s", pe, n.config.HostName(pe))
}

// markPending has the polls to come start what is owed to a peer, until nothing is.
func (n *Network) markPending(p *peer) {
	if !p.isPending {
		p.isPending, n.pending = true, append(n.pending, p)
		n.setBusy(true)
	}
}

// tell sends a frame about windows, now or with a later poll.
func (n *Network) tell(p *peer, k kind, body []byte) {
	if len(p.notices) > 0 || !n.send(p, k, body) {
		p.notices = append(p.notices, notice{k, body})
		n.markPending(p)
	}
}

func (n *Network) advancePending() {
	n.pending = slices.DeleteFunc(n.pending, func(p *peer) bool {
		p.isPending = p.broken == nil && !p.abandoned && !n.advance(p)
		return !p.isPending
	})
}

// advance starts what is owed to a peer, and reports whether the provider has taken it all.
func (n *Network) advance(p *peer) bool {
	if p.held != nil {
		n.sendHeld(p)
	}
	for n.joined && !n.draining && !n.hasLeft(p) && p.announced < len(n.windows) {
		if !n.send(p, windowFrame, mem.Bytes(n.windows[p.announced:][:1])) {
			return false
		}
		p.announced++
	}
	for len(p.notices) > 0 {
		if !n.send(p, p.notices[0].kind, p.notices[0].body) {
			return false
		}
		p.notices = slices.Delete(p.notices, 0, 1)
	}
	if due := n.finalDue(p); p.finalSent < due {
		if !n.send(p, finalFrame, mem.Bytes([]uint64{due})) {
			return false
		}
		p.finalSent = due
	}
	if p.ackDue && !n.send(p, ackFrame, nil) {
		return false
	}
	return n.startParts(p) && p.held == nil
}
