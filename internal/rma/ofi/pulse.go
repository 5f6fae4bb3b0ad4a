//go:build libfabric && cgo

package ofi

import "time"

// A pulse is what a PE shows of itself through the control plane, for peers that hear nothing from it.
//
//	bits 0-31   for how many milliseconds it has served the network; this wraps
//	bits 32-61  how many Drains it has ended
//	bit 62      it is short of file descriptors
//	bit 63      always set
type pulse uint64

func (p pulse) drains() uint64           { return uint64(p>>32) & (1<<30 - 1) }
func (p pulse) shortOfDescriptors() bool { return p>>62&1 != 0 }

// since may be negative, because the control plane's snapshots can overtake each other.
func (p pulse) since(earlier pulse) time.Duration {
	return time.Duration(int32(p)-int32(earlier)) * time.Millisecond
}

func (n *Network) publishPulse() {
	if n.config.Pulse != nil {
		served := uint32((time.Duration(n.ticks) * n.period).Milliseconds())
		n.config.Pulse.Store(1<<63 | uint64(count(shortOfDescriptors()))<<62 | n.drains<<32 | uint64(served))
	}
}

type answer struct {
	peer  *peer
	pulse pulse
	err   error // the pulse may be an old one
}

// ask fetches a peer's pulse for a later tick.
func (n *Network) ask(p *peer) {
	n.asking, p.silence.asked = true, p.silence.length
	if n.config.PulseOf == nil {
		n.answers <- answer{peer: p}
		return
	}
	go func() {
		word, err := n.config.PulseOf(p.pe)
		n.answers <- answer{p, pulse(word), err}
	}()
}

func (n *Network) takeAnswer() {
	if len(n.answers) == 0 {
		return
	}
	a := <-n.answers
	n.asking = false
	switch s := &a.peer.silence; {
	case s.asked == 0: // it has been heard meanwhile
	case a.pulse.drains() > n.drains:
		n.abandon(a.peer) // it left without knowing of us
	case a.err != nil && n.draining && a.pulse == s.pulse:
		n.abandon(a.peer) // likewise, and its host has gone before we could see that in its pulse
	case a.err != nil || n.config.PulseOf == nil:
		s.pulse, s.ran = a.pulse, n.config.Timeout // nothing excuses it
	case s.pulse == 0:
		s.pulse = a.pulse
	default:
		ran := a.pulse.since(s.pulse)
		s.pulse, s.ran, s.stopped = a.pulse, s.ran+ran, ran <= 0
	}
}
