//go:build libfabric && cgo

package ofi

import "time"

// ActAsRDMA has the network register its buffers and pin its windows, as a card would
// demand. It must come before Expose.
func (n *Network) ActAsRDMA() {
	n.fabric.registersBuffers, n.fabric.offersWindows, n.fabric.pinsWindows = true, false, true
	n.pinBudget = n.budgetForPins()
}

// SetPinBudget replaces the limit on Pinned.
func (n *Network) SetPinBudget(bytes int) { n.pinBudget = bytes }

// Pinned returns the bytes in windows.
func (n *Network) Pinned() int { return n.pinned }

// Peers returns how many PEs the network keeps state for.
func (n *Network) Peers() int { return len(n.known) }

// InFlight returns how many operations will complete.
func (n *Network) InFlight() int { return n.inFlight }

// Connected reports whether the provider has taken all frames for a PE.
func (n *Network) Connected(pe int) bool { return n.peer(pe).held == nil }

// MaxUnacked is the most frames that Send takes for a PE that does not poll.
const MaxUnacked = maxUnacked

// Frame returns the frame that would carry a packet, if it came after skip others.
func (n *Network) Frame(pe int, skip uint64, packet []byte) []byte {
	p, frame := n.peer(pe), make([]byte, headerSize+len(packet)+trailerSize)
	*headerOf(frame) = header{sequence: p.sent + skip, received: uint32(p.received), from: uint16(n.config.Rank)}
	n.keys.seal(&p.sendKey, pe, frame, packet)
	return frame
}

// Skip counts a frame as sent.
func (n *Network) Skip(pe int) { n.peer(pe).sent++ }

// SendRaw sends any bytes, and reports whether the provider took them.
func (n *Network) SendRaw(pe int, message []byte) bool {
	op, _ := n.fabric.newOperation(len(message)+1, forSends)
	op.length = copy(op.buffer, message)
	return n.tryRaw(op, func() error { return n.fabric.send(n.peer(pe).address, op) })
}

// TransferRaw tries an RMA with any key, and returns the local buffer afterwards.
func (n *Network) TransferRaw(pe int, write bool, data []byte, remote, key uint64) []byte {
	op, _ := n.fabric.newOperation(len(data), forTransfers)
	copy(op.buffer, data)
	n.tryRaw(op, func() error {
		return n.fabric.transfer(n.peer(pe).address, op, write, op.buffer, op.descriptor, remote, key)
	})
	return op.buffer
}

// tryRaw gives an operation a while to start, and a shorter one to end: a provider may
// never end one that its target rejects.
func (n *Network) tryRaw(op *operation, start func() error) (started bool) {
	ended := false
	for deadline := time.Now().Add(5 * time.Second); !ended && time.Now().Before(deadline); {
		if !started && start() == nil {
			started, deadline = true, time.Now().Add(100*time.Millisecond)
		}
		for i := range n.fabric.poll() {
			o, length, err := n.fabric.ended(i)
			if ended = ended || o == op; o != nil && o.context.buffer != nil && err == nil {
				n.receive(o.buffer[:length], nil) // an acknowledgement
			}
		}
		n.block(-1, retryEvery)
	}
	return started
}
