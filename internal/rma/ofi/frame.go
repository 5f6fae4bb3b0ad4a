//go:build libfabric && cgo

package ofi

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
)

// A frame is one libfabric message: this header and a body.
type header struct {
	token token
	from  uint32
	kind  kind

	// Providers match messages in order, but a short one may complete before a long one.
	sequence uint64
}

const (
	headerSize = 32
	maxFrame   = headerSize + MaxPacket
	maxSends   = 8 // in flight to one peer
)

type kind uint32

const (
	packetFrame kind = iota
	windowFrame      // the body is a window
	finalFrame       // the sender is leaving, or answers one that is; the body numbers the Drain
	probeFrame       // asks for a frame in return
	echoFrame        // is that frame
)

// token proves that a frame's sender knows the job's secret. It is a digest, so that the
// secret itself never crosses the network.
type token [16]byte

func newToken(secret []byte) token {
	digest := sha256.Sum256(append([]byte("goshmem frame "), secret...))
	return token(digest[:])
}

// send reports whether the provider took a frame.
func (n *Network) send(p *peer, k kind, body []byte) bool {
	if p.sends == maxSends || p.broken != nil {
		return false
	}
	op := n.take(&n.idleSends, maxFrame)
	if op == nil {
		return false
	}
	*mem.At[header](op.buffer) = header{n.token, uint32(n.config.Rank), k, p.sent}
	length := headerSize + copy(op.buffer[headerSize:], body)

	// Without a completion, nothing would show that a first or a final frame has left.
	inject := length <= n.fabric.maxInject && p.reached && k != finalFrame
	var err error
	if inject {
		err = n.fabric.inject(p.address, op, length)
	} else {
		err = n.fabric.send(p.address, op, length)
	}
	if inject || err != nil {
		n.idleSends = append(n.idleSends, op)
	} else {
		op.peer = p
		p.sends++
		n.attend(p)
	}
	if !n.accepted(p, err) {
		return false
	}
	p.sent++
	return true
}

// accepted notes the provider's answer to an operation. It refuses them all until it has
// connected, and for ever if it cannot.
func (n *Network) accepted(p *peer, err error) bool {
	p.refused = err != nil
	if p.refused {
		n.attend(p)
		if !errors.Is(err, errAgain) {
			p.broken = err
		}
	}
	return !p.refused
}

// take returns an idle operation or a new one, and otherwise fails and returns nil.
func (n *Network) take(idle *[]*operation, size int) *operation {
	if last := len(*idle) - 1; last >= 0 {
		op := (*idle)[last]
		*idle = (*idle)[:last]
		return op
	}
	if n.failed {
		return nil
	}
	op, err := n.fabric.newOperation(size)
	if err != nil {
		n.fail(err)
		return nil
	}
	return op
}

// complete ends a send or an RMA.
func (n *Network) complete(op *operation, err error) {
	p := op.peer
	if err != nil {
		p.broken = err
		n.attend(p)
	} else {
		p.reached, p.stalled = true, 0
	}
	if op.transfer == nil {
		p.sends--
		n.idleSends = append(n.idleSends, op)
		return
	}
	n.idleTransfers = append(n.idleTransfers, op)
	p.parts--
	if err == nil {
		op.transfer.partDone()
	}
}

// receive takes a message from anybody. A stranger's leaves no trace.
func (n *Network) receive(frame []byte, deliver func(from int, packet []byte)) {
	if len(frame) < headerSize {
		return
	}
	h := mem.At[header](frame)
	if subtle.ConstantTimeCompare(h.token[:], n.token[:]) == 0 || int(h.from) >= len(n.addresses) {
		return
	}
	p := n.peer(int(h.from))
	if h.sequence > p.received {
		if p.early == nil {
			p.early = map[uint64][]byte{}
		}
		p.early[h.sequence] = slices.Clone(frame)
		n.attend(p)
	}
	if h.sequence != p.received {
		return
	}
	for frame != nil {
		p.received++
		p.awaited = false
		n.handle(p, mem.At[header](frame).kind, frame[headerSize:], deliver)
		frame = p.early[p.received]
		if frame != nil {
			delete(p.early, p.received)
			p.stalled = 0
		}
	}
}

func (n *Network) handle(p *peer, k kind, body []byte, deliver func(from int, packet []byte)) {
	switch k {
	case packetFrame:
		p.hasLeft = false
		deliver(p.pe, body)
	case windowFrame:
		p.windows = append(p.windows, mem.Slice[window](body)...)
	case probeFrame:
		p.owedEcho, p.hasLeft = true, false
		n.attend(p)
	case finalFrame:
		if len(body) == mem.Size[uint64]() {
			p.finalHeard, p.hasLeft = *mem.At[uint64](body), true
			n.attend(p)
		}
	}
}
