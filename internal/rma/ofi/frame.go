//go:build libfabric && cgo

package ofi

import (
	"slices"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/mem"
)

// A frame is one libfabric message: this header, a body and a trailer (see seal.go).
//
// Every header acknowledges the frames that its sender has received. The provider is reliable, so
// nothing is sent again. Acknowledgements bound what it buffers, since a send completes, if at all,
// as soon as it is queued. And they show that a link works.
type header struct {
	// Providers match messages in order, but a short one may complete before a long one.
	sequence uint64

	received uint32 // the low bits of how many frames the sender has received
	from     uint16
	kind     kind
}

func headerOf(frame []byte) *header { return mem.At[header](frame) }

const (
	headerSize = 16
	maxFrame   = headerSize + MaxPacket + trailerSize

	// A packet waits while a peer has this many frames unacknowledged, or this many of our buffers.
	maxUnacked = 64
	maxSends   = 8

	// Once this many operations are in flight in all, each peer gets one buffer at a time.
	manyInFlight = 128

	// With no frame to carry it, an acknowledgement goes after this many frames, or at the next tick.
	ackEvery = maxUnacked / 4

	// A packet this long is progress for the stall report. Shorter ones may be a deadlocked PE's polls.
	longPacket = 4 << 10
)

type kind uint16

const (
	packetFrame kind = iota
	windowFrame      // the body is a window
	probeFrame       // asks for an acknowledgement at once
	ackFrame         // is one, and asks for none
	finalFrame       // the sender is leaving, or answers one that is; the body numbers the Drain

	// For a card's windows: see pin.go.
	requestFrame  // the body is a block of the receiver's memory
	grantFrame    // answers that
	withdrawFrame // the body is a block of the sender's memory
	releaseFrame  // answers that
)

// send seals a frame and gives it to the provider, unless an earlier one is still held.
func (n *Network) send(p *peer, k kind, body []byte) bool {
	if p.broken != nil && k != ackFrame {
		p.awaited = p.sent + 1 // now the error matters
	}
	if p.held != nil || p.broken != nil {
		return false
	}
	op := n.take(&n.idleSends, maxFrame)
	if op == nil {
		return false
	}
	*headerOf(op.buffer) = header{p.sent, uint32(p.received), uint16(n.config.Rank), k}
	op.length = n.keys.seal(&p.sendKey, p.pe, op.buffer, body)
	// Without a completion, nothing would show that a final frame has left.
	op.peer, op.inject = p, op.length <= n.fabric.maxInject && k != finalFrame

	p.sent++
	p.reported, p.owesAck, p.ackDue = p.received, false, false
	switch k {
	case ackFrame:
	case finalFrame:
		p.acked = p.sent // the peer may never acknowledge these: Drain awaits its final frame instead
	default:
		p.awaited = p.sent
	}
	if len(body) >= longPacket {
		p.longSent = p.sent
	}

	p.held = op
	if n.sendHeld(p); p.held != nil {
		n.markPending(p)
		n.Wake() // a long wait may have begun
	}
	return true
}

// sendHeld offers the provider the frame that is next. It refuses them all until it has connected,
// and for ever if it cannot.
func (n *Network) sendHeld(p *peer) {
	op := p.held
	if p.refusal = n.fabric.send(p.address, op); p.refusal != nil {
		return
	}
	p.held = nil
	if op.inject {
		n.idleSends = append(n.idleSends, op)
	} else {
		p.sends++
		n.inFlight++
		n.setBusy(true)
	}
}

// take returns an idle operation or a new one, and otherwise fails and returns nil.
func (n *Network) take(idle *[]*operation, size int) *operation {
	if last := len(*idle) - 1; last >= 0 {
		op := (*idle)[last]
		*idle = (*idle)[:last]
		if len(op.buffer) < size {
			op.allocate(size)
		}
		return op
	}
	if n.failed {
		return nil
	}
	op, err := n.fabric.newOperation(size, forSends|forTransfers)
	if err != nil {
		n.fail(err)
		return nil
	}
	return op
}

// trimSends frees the buffers that have been idle longest, or one all-to-all would leave one for
// every peer. Registered buffers stay, since the card may still name them.
func (n *Network) trimSends() {
	if surplus := len(n.idleSends) - manyInFlight; surplus > 0 && !n.fabric.registersBuffers {
		for _, op := range n.idleSends[:surplus] {
			op.free()
		}
	}
}

// receive takes a message from anybody. One that is forged, changed or repeated leaves no trace.
func (n *Network) receive(frame []byte, deliver func(from int, packet []byte)) {
	if len(frame) < headerSize+trailerSize || int(headerOf(frame).from) >= len(n.peers) {
		return
	}
	h, key := headerOf(frame), streamKey{}
	if p := n.peers[h.from]; p != nil {
		if h.sequence < p.received {
			return
		}
		key = p.receiveKey
	}
	if !n.keys.open(&key, n.config.Rank, frame) {
		return
	}
	p := n.peer(int(h.from))
	p.receiveKey, frame = key, frame[:len(frame)-trailerSize]

	// An early frame is no sign of life, so a gap that stays open times out whatever else comes.
	if h.sequence > p.received {
		if p.early == nil {
			p.early = map[uint64][]byte{}
		}
		p.early[h.sequence] = slices.Clone(frame)
		return
	}
	n.handle(p, frame, deliver)
	for len(p.early) > 0 && p.early[p.received] != nil {
		frame = p.early[p.received]
		delete(p.early, p.received)
		n.handle(p, frame, deliver)
	}
}

// handle takes a peer's next frame.
func (n *Network) handle(p *peer, frame []byte, deliver func(from int, packet []byte)) {
	h, body := headerOf(frame), frame[headerSize:]
	p.received++
	newlyAcked := uint64(max(int32(h.received-uint32(p.acked)), 0))
	if len(body) >= longPacket || newlyAcked > 0 && p.acked < p.longSent {
		diag.NoteProgress()
	}
	p.acked += newlyAcked
	p.heard()

	switch h.kind {
	case packetFrame:
		p.owesAck = true
		deliver(p.pe, body)
	case windowFrame, requestFrame, grantFrame, withdrawFrame, releaseFrame:
		p.owesAck = true
		n.handleNotice(p, h.kind, body)
	case probeFrame:
		p.ackDue = true
	case ackFrame:
	case finalFrame:
		if len(body) == mem.Size[uint64]() {
			p.finalHeard = max(p.finalHeard, *mem.At[uint64](body))
			p.reported, p.owesAck, p.ackDue = p.received, false, false // it may be gone by now
			n.markPending(p)
		}
	}
	if p.ackDue || p.received-p.reported >= ackEvery {
		p.ackDue = true
		n.markPending(p)
	}
}
