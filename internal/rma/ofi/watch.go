//go:build libfabric && cgo

package ofi

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
)

// The watch finds a network that is cut. Dead PEs and hosts are the control plane's business, and a
// slow link or a busy PE is no failure. So a peer is reported only if
//
//   - it owes us an answer,
//   - nothing at all has come from it for the timeout, and
//   - its pulse shows that it has served the network for half that time.
//
// Time is counted in ticks that a poll has seen. It stands still for a PE that is stopped, or whose
// goroutines leave the network no turn.
type watch struct {
	period  time.Duration // of a tick
	tickDue atomic.Bool
	ticks   uint64

	probed  *peer
	asking  bool // a pulse is on its way to answers
	answers chan answer
	warned  bool
}

// silence is what is known of a peer since it was last heard.
type silence struct {
	length  time.Duration
	asked   time.Duration // the length when its pulse was last asked for
	ran     time.Duration // for how long it is known to have served the network
	pulse   pulse         // the latest, or 0
	stopped bool          // that had not risen
}

const (
	ticksPerTimeout = 20
	longestTick     = 250 * time.Millisecond
	ticksPerProbe   = 4
	overdueTicks    = 3 // a running peer acknowledges within two

	// patience is the timeout where waiting cannot help. It is not zero, because the launcher knows
	// why a peer has died, and its report should come first.
	patience = 10 * time.Second

	warnAfter = 10 * time.Second
)

func (n *Network) startWatch() {
	n.period, n.answers = min(n.config.Timeout/ticksPerTimeout, longestTick), make(chan answer, 1)
	n.publishPulse()
	go func() {
		for range time.Tick(n.period) {
			n.tickDue.Store(true)
			n.Wake()
		}
	}()
}

// Probe has the network keep a PE owing an answer, so that a cut is found even while neither has
// anything to send. It must precede any other use.
func (n *Network) Probe(pe int) {
	n.probed = n.peer(pe)
	n.tickDue.Store(true) // at once, so that the PE knows of us when it drains
}

func (p *peer) heard() {
	if p.broken == nil {
		p.silence, p.abandoned = silence{}, false
	}
}

// awaits reports whether a peer owes us an answer.
func (n *Network) awaits(p *peer) bool {
	switch {
	case !n.joined || p.abandoned:
		return false
	case n.draining:
		return !n.drained(p)
	case n.hasLeft(p):
		return p.held != nil
	}
	return p.acked < p.awaited || p.held != nil || p.requested || len(p.early)+len(p.queue)+len(p.withdrawals)+p.bytes > 0
}

func (n *Network) tick() {
	n.tickDue.Store(false)
	if p := n.probed; p != nil && n.ticks%ticksPerProbe == 0 && n.joined && !n.draining && !n.hasLeft(p) && !n.awaits(p) {
		n.send(p, probeFrame, nil)
	}
	n.ticks++
	n.publishPulse()
	n.takeAnswer()
	n.trimSends()

	var suspect *peer
	for _, p := range n.known {
		if p.owesAck {
			p.ackDue = true
			n.markPending(p)
		}
		if !n.awaits(p) {
			p.silence = silence{}
			continue
		}
		p.silence.length += n.period
		if suspect == nil || p.silence.length > suspect.silence.length {
			suspect = p
		}
	}
	if suspect != nil && suspect.silence.length >= overdueTicks*n.period {
		if !suspect.silence.stopped {
			diag.NoteProgress() // to wait for a link is no deadlock
		}
		n.judge(suspect)
	}
}

// judge looks at the peer that has been silent for longest.
func (n *Network) judge(p *peer) {
	s, timeout, brief := &p.silence, n.config.Timeout, min(n.config.Timeout, patience)
	if !n.asking && s.length-s.asked >= brief/4 {
		n.ask(p)
	}
	overdue := func(limit time.Duration) bool { return s.length >= limit && s.ran >= limit/2 }
	switch {
	case n.config.Ending != nil && n.config.Ending():
	case overdue(timeout), p.broken != nil && s.length >= brief, overdue(brief) && n.lacksDescriptors(p) >= 0:
		if n.draining || n.hasLeft(p) {
			n.abandon(p)
		} else {
			n.fail(n.diagnose(p))
		}
	case overdue(warnAfter) && p == n.probed && !n.warned && n.config.Warn != nil:
		n.warned = true
		n.config.Warn(fmt.Sprintf("%s has had no answer from %s for %v, though both are running: the job ends if the network between them "+
			"stays silent for %v", n.name(n.config.Rank), n.name(p.pe), warnAfter, timeout))
	}
}

// lacksDescriptors returns the PE that keeps a connection from being made for that reason, or -1.
func (n *Network) lacksDescriptors(p *peer) int {
	switch {
	case p.received > 0:
	case shortOfDescriptors():
		return n.config.Rank
	case p.silence.pulse.shortOfDescriptors():
		return p.pe
	}
	return -1
}

func (n *Network) diagnose(p *peer) error {
	self, other, waited := n.config.Rank, n.name(p.pe), p.silence.length.Round(100*time.Millisecond)
	cause := fmt.Sprint("no answer for ", waited)
	switch {
	case p.broken != nil:
		cause = p.broken.Error()
	case p.refusal != nil && !errors.Is(p.refusal, errAgain):
		cause = p.refusal.Error()
	}
	switch lacking := n.lacksDescriptors(p); {
	case len(p.early) > 0:
		return fmt.Errorf("a frame from %s to PE %d was changed or lost on the way, and was not used: check the network between their hosts", other, self)
	case lacking >= 0:
		return fmt.Errorf("PE %d cannot connect to %s, since PE %d has run out of file descriptors: %s", self, other, lacking, moreDescriptors)
	case p.received == 0:
		remedy := "check the route and the firewall between their hosts, or name the interface to use, as with FI_TCP_IFACE"
		if n.fabric.provider == verbsProvider {
			remedy = "check the firewall and, with rping, that RDMA passes between their cards, or name others with FI_VERBS_IFACE, or set FI_PROVIDER=tcp"
		}
		return fmt.Errorf("PE %d cannot reach %s at %s (%s): %s", self, other, n.fabric.describe(n.addresses[p.pe]), cause, remedy)
	}
	return fmt.Errorf("PE %d lost its connection to %s (%s): check that PE's host, and the network to it", self, other, cause)
}
