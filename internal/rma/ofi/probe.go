//go:build libfabric && cgo

package ofi

import (
	"sync/atomic"
	"time"
)

// A send completes once its bytes are in a socket's buffer. So when a link is cut, PEs may
// wait for each other with no work outstanding, and the watch would see nothing. A launcher
// need not either, since its own connections may take another network. A probe is work that
// only an answer completes.
type prober struct {
	probed   *peer
	probeDue atomic.Bool
}

const probesPerTimeout = 10

// Probe has the network check from now on that a PE still answers, and fail if it does not.
// It must follow Connect, and precede any other use.
func (n *Network) Probe(pe int) {
	n.probed = n.peer(pe)
	n.probeDue.Store(true) // at once, so that the PE knows of us when it drains
	go func() {
		for range time.Tick(n.config.Timeout / probesPerTimeout) {
			n.probeDue.Store(true) // no wait is long, so a poll follows
		}
	}()
}

func (n *Network) probe() {
	n.probeDue.Store(false)
	if p := n.probed; !p.awaited && !p.hasLeft && !n.draining {
		p.awaited = n.send(p, probeFrame, nil)
		n.attend(p)
	}
}
