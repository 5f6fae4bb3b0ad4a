package join

import (
	"context"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/launch"
)

// This file takes a signal from any node, through the server, to all PEs.

// A scheduler signals every node, and not at one moment. So the PEs get a second signal
// that ends the job, which cuts their grace period short, only when one node has had two.
type signalCounts struct {
	signalMu            sync.Mutex // guards delivered
	received, delivered int
	lastReceived        time.Time

	turns int // as in suspending
}

// forward passes a signal to this process on to all PEs.
func (n *node) forward(sig syscall.Signal, endsJob bool) {
	a, m := n.agent.Load(), signalled{Name: unix.SignalName(sig), Node: n.Node}
	switch {
	case a == nil && endsJob:
		n.quit(*launch.EndedBy(sig))
	case a == nil:
	case !endsJob:
		a.Send(m)
	case time.Since(n.lastReceived) > launch.SignalRepeat:
		n.received, n.lastReceived = n.received+1, time.Now()
		m.Count = n.received
		n.wish.CompareAndSwap(nil, launch.EndedBy(sig))
		a.LimitSilence(control.SuspectAfter) // the server's heartbeats go on through the grace period

		// The PEs here may have had it too, from the terminal, so their supervisor must not wait for the
		// echo. The server hears first, and so does not take their end for a failure.
		a.Send(m)
		n.deliver(m)
	}
}

func (n *node) deliver(m signalled) {
	n.signalMu.Lock()
	defer n.signalMu.Unlock()
	if m.Count == 0 || m.Count > n.delivered {
		n.delivered = max(n.delivered, m.Count)
		n.host.Signal(unix.SignalNum(m.Name))
	}
}

func (s *server) relay(m signalled) {
	sig := unix.SignalNum(m.Name)
	if m.Count > 0 { // the first sets the status, whatever happens in the grace period
		cause := launch.EndedBy(sig)
		cause.Host = nodeName(m.Node)
		s.decide(cause)
		s.hub.Interrupt(time.Duration(s.console.Area.Grace.Load()))
	}
	if sig == syscall.SIGUSR1 {
		select {
		case s.reports <- sig:
		default:
		}
	}
	s.hub.Broadcast(m)
}

// suspend comes before this process stops, and after it continues. Node 0 may be stopped too, and then reads it later.
func (n *node) suspend(stops bool) {
	if stops != isStopped(n.turns) {
		n.turns++
		ctx, cancel := context.WithTimeout(context.Background(), 3*control.ReplyLimit)
		defer cancel()
		_, _ = n.agent.Load().Call(ctx, suspending{n.Node, n.turns}) // run reports a loss
	}
}

func isStopped(turns int) bool { return turns%2 == 1 }

// suspend keeps all PEs stopped while any node is.
func (s *server) suspend(m suspending) {
	s.suspendMu.Lock()
	defer s.suspendMu.Unlock()
	s.turns[m.Node] = max(s.turns[m.Node], m.Turns)
	s.mu.Lock()
	s.members[m.Node].conn.Excuse(isStopped(s.turns[m.Node]))
	s.mu.Unlock()
	s.hub.Suspend(slices.ContainsFunc(s.turns, isStopped))
}
