//go:build libfabric && cgo

package ofi

// A send can complete while its bytes are still in a socket's buffer, which an exit may discard.
// So each pair ends with an exchange of final frames: a peer's shows that it has all of ours, or is
// leaving too. They carry the number of the Drain, since the PEs may join again.
type leaving struct {
	drains   uint64 // how many have ended
	draining bool
}

// Drain implements rma.Transport. It gives up on the peers that the watch would report, and
// reports nothing.
func (n *Network) Drain(deliver func(from int, packet []byte)) {
	n.draining, n.joined = true, true
	for _, p := range n.known {
		n.markPending(p)
	}
	for i := 0; i < len(n.known); i++ { // a poll may add to them
		for p := n.known[i]; !n.drained(p); {
			if n.Poll(deliver); !n.drained(p) {
				n.block(-1, retryEvery)
			}
		}
	}
	if n.Pins() {
		n.unpinAll()
	}
	n.drains++
	n.draining, n.joined = false, false
	n.publishPulse()
}

func (n *Network) drained(p *peer) bool {
	return p.broken != nil || p.abandoned || n.hasLeft(p) && p.finalSent >= n.finalDue(p) && p.held == nil && p.sends == 0
}

// hasLeft reports whether a peer has begun a Drain that we have not ended. It then needs nothing more.
func (n *Network) hasLeft(p *peer) bool { return p.finalHeard > n.drains }

// finalDue returns the number of the final frame that a peer should have from us.
func (n *Network) finalDue(p *peer) uint64 {
	if n.draining {
		return max(p.finalHeard, n.drains+1)
	}
	return p.finalHeard
}

// abandon acts as if the final frames had been exchanged with a peer.
func (n *Network) abandon(p *peer) {
	p.finalHeard = max(p.finalHeard, n.drains+1)
	p.finalSent, p.acked, p.abandoned = p.finalHeard, p.sent, true
}
