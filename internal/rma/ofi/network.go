//go:build libfabric && cgo

package ofi

import "fmt"

// Network is one PE's end of the network. It lasts as long as the process.
type Network struct {
	config    Config
	fabric    *fabric
	keys      keys
	addresses [][]byte // by PE
	peers     []*peer  // by PE; made on first use
	known     []*peer  // those that have been made
	pending   []*peer  // those that are owed something which has not been started
	windows   []window // our own, over TCP

	route        string // the provider and the interface
	firstOnRoute bool

	idleSends, idleParts []*operation
	inFlight             int // sends and parts that will complete

	pins
	leaving
	watch
	waker
	joined bool // false from the end of a Drain until the next packet
	failed bool
}

// Send implements rma.Transport.
func (n *Network) Send(pe int, packet []byte) bool {
	p := n.peer(pe)
	n.joined = true
	if n.hasLeft(p) {
		// It acknowledges nothing now, and needs nothing that cannot be sent.
		return p.abandoned || n.send(p, packetFrame, packet) || p.held != nil || p.broken != nil
	}
	if p.abandoned { // this packet is of the next Init
		p.abandoned = false
		n.markPending(p)
	}
	hasBuffer := p.sends == 0 || p.sends < maxSends && n.inFlight < manyInFlight
	return hasBuffer && p.sent-p.acked < maxUnacked && n.send(p, packetFrame, packet)
}

// Poll implements rma.Transport.
func (n *Network) Poll(deliver func(from int, packet []byte)) {
	ended := n.fabric.poll()
	for i := range ended {
		switch op, length, err := n.fabric.ended(i); {
		case op == nil:
		case op.peer != nil:
			n.complete(op, err)
		case err == nil && length <= len(op.buffer):
			// A receive that fails or overflows may be a stranger's doing. If it lost a PE's
			// frame, the gap in the sequence will tell.
			n.receive(op.buffer[:length], deliver)
		}
	}
	if ended < 0 {
		n.fail(fmt.Errorf("libfabric cannot receive (%w): set FI_LOG_LEVEL=warn to see why", errno(-ended)))
	}
	if n.tickDue.Load() {
		n.tick()
	}
	if len(n.pending) > 0 {
		n.advancePending()
	}
	if len(n.withdrawals) > 0 {
		n.endWithdrawals()
	}
	n.setBusy(len(n.pending)+len(n.withdrawals)+n.inFlight > 0)
}

// complete ends a send or a part of a transfer.
func (n *Network) complete(op *operation, err error) {
	p := op.peer
	n.inFlight--
	if p.broken == nil {
		p.broken = err
	}
	if op.transfer != nil {
		n.completePart(op)
		return
	}
	p.sends--
	n.idleSends = append(n.idleSends, op)
}

func (n *Network) fail(err error) {
	if !n.failed && !n.draining {
		n.failed = true
		n.config.Fail(err)
	}
}
