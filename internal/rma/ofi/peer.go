//go:build libfabric && cgo

package ofi

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
)

// peer is the traffic with one PE.
type peer struct {
	pe      int
	address fabricAddress

	sent, received uint64            // frames
	early          map[uint64][]byte // frames that overtook one, by sequence number
	sends, parts   int               // in flight: frames, and parts of transfers
	transfers      []*transfer       // those with parts to start, oldest first
	windows        []window          // the peer's
	announced      int               // how many of ours it has been sent

	reached  bool // an operation has completed
	refused  bool // the provider did not take the last one
	awaited  bool // it has been probed, and has sent nothing since
	owedEcho bool // it has probed us
	hasLeft  bool // its final frame has come, and neither of us has joined again

	finalSent, finalHeard uint64 // the numbers in the latest final frames

	// broken is the error of an operation. It too is reported only after the timeout: if the
	// peer has died, the launcher knows why, and its report should come first.
	broken  error
	stalled time.Duration // for how long work has waited, and none has completed
	isBusy  bool          // it is listed in watch.busy
}

// watch follows the peers that have work outstanding, since libfabric reports neither a
// peer that it cannot reach nor one that has stopped.
type watch struct {
	busy     []*peer
	anyBusy  atomic.Bool // for Wait
	lastTend time.Duration
}

func (n *Network) peer(pe int) *peer {
	p := n.peers[pe]
	if p == nil {
		p = &peer{pe: pe}
		p.address, p.broken = n.fabric.insert(n.addresses[pe][protocolSize:])
		n.peers[pe] = p
		n.attend(p)
	}
	return p
}

// attend has the polls to come look after a peer, until it has no work outstanding.
func (n *Network) attend(p *peer) {
	if p.isBusy {
		return
	}
	if len(n.busy) == 0 {
		n.lastTend = host.Now()
		n.anyBusy.Store(true)
	}
	p.isBusy, p.stalled, n.busy = true, 0, append(n.busy, p)
}

func (n *Network) tend() {
	if len(n.busy) == 0 {
		return
	}
	// Polls are frequent, so a long gap means that this process was stopped. That is not the peer's fault.
	now := host.Now()
	elapsed := min(now-n.lastTend, 2*longestWait)
	n.lastTend = now

	n.busy = slices.DeleteFunc(n.busy, func(p *peer) bool {
		n.advance(p)
		p.stalled += elapsed
		switch {
		case !n.outstanding(p):
			p.isBusy = false
		case p.stalled > n.config.Timeout && (n.config.Ending == nil || !n.config.Ending()):
			n.fail(n.unreachable(p))
			p.isBusy = false
		}
		return !p.isBusy
	})
	if len(n.busy) == 0 {
		n.anyBusy.Store(false)
	}
}

// advance starts what is owed to a peer, as far as the provider has room.
func (n *Network) advance(p *peer) {
	for !p.hasLeft && !n.draining && p.announced < len(n.windows) && n.send(p, windowFrame, mem.Bytes(n.windows[p.announced:][:1])) {
		p.announced++
	}
	n.startParts(p)
	if p.owedEcho {
		p.owedEcho = !p.hasLeft && !n.send(p, echoFrame, nil)
	}
	if due := n.finalDue(p); p.finalSent < due && n.send(p, finalFrame, mem.Bytes(mem.One(&due))) {
		p.finalSent = due
	}
}

// finalDue returns the number of the final frame that a peer should have from us.
func (n *Network) finalDue(p *peer) uint64 {
	if n.draining {
		return max(p.finalHeard, n.drains)
	}
	return p.finalHeard
}

func (n *Network) outstanding(p *peer) bool {
	switch {
	case p.broken != nil:
		return !p.hasLeft && !n.draining
	case p.finalSent < n.finalDue(p), n.draining && p.finalHeard < n.drains:
		return true
	case p.hasLeft || n.draining:
		return p.sends > 0
	}
	return p.refused || p.awaited || p.owedEcho || p.sends+p.parts+len(p.transfers)+len(p.early) > 0
}

func (n *Network) unreachable(p *peer) error {
	if !p.reached && p.received == 0 {
		return fmt.Errorf("PE %d cannot reach PE %d at %s within %v: check the route and the firewall between their hosts, "+
			"or name the interface to use, as with FI_TCP_IFACE", n.config.Rank, p.pe, n.fabric.describe(n.addresses[p.pe][protocolSize:]), n.config.Timeout)
	}
	cause := fmt.Sprint("no answer for ", n.config.Timeout)
	if p.broken != nil {
		cause = p.broken.Error()
	}
	return fmt.Errorf("PE %d lost its connection to PE %d (%s): check that PE's host, and the network to it", n.config.Rank, p.pe, cause)
}
