//go:build libfabric && cgo

package ofi

import (
	"time"

	"github.com/goshmem/goshmem/internal/mem"
)

// OffersWindows reports whether the provider lets long transfers go by RMA.
func (n *Network) OffersWindows() bool { return n.fabric.offersWindows }

// ActAsRDMA has the network register its buffers and offer no windows, as a card would
// demand. It must come before Expose.
func (n *Network) ActAsRDMA() { n.fabric.registersBuffers, n.fabric.offersWindows = true, false }

// Peers returns how many PEs the network keeps state for.
func (n *Network) Peers() int { return len(n.peers) }

// SendRaw sends any number of bytes, which start as much of a first frame as fits, and
// reports whether the provider took them.
func (n *Network) SendRaw(pe int, packet []byte, size int) bool {
	op, _ := n.fabric.newOperation(max(size, headerSize+len(packet)))
	*mem.At[header](op.buffer) = header{token: n.token, from: uint32(n.config.Rank)}
	copy(op.buffer[headerSize:], packet)
	return n.tryRaw(op, func() error { return n.fabric.send(n.peer(pe).address, op, size) })
}

// TransferRaw tries an RMA with any key, and returns the local buffer afterwards.
func (n *Network) TransferRaw(pe int, write bool, data []byte, remote, key uint64) []byte {
	op, _ := n.fabric.newOperation(len(data))
	copy(op.buffer, data)
	n.tryRaw(op, func() error { return n.fabric.transfer(n.peer(pe).address, op, write, op.buffer, remote, key) })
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
		_ = n.fabric.poll(func(o *operation, _ int, _ error) { ended = ended || o == op })
		n.block(-1, retryEvery)
	}
	return started
}
