package join

import (
	"slices"
	"syscall"

	"github.com/goshmem/goshmem/internal/agent"
	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/launch"
)

// This file takes a signal from any node, through the server, to all PEs.

// forward passes on a signal to this process.
func (n *node) forward(sig syscall.Signal) {
	switch a, endsJob := n.agent.Load(), launch.EndsJob(sig); {
	case a != nil:
		if endsJob {
			n.wish.CompareAndSwap(nil, launch.EndedBy(sig))
			a.LimitSilence(control.SuspectAfter) // the server's heartbeats go on through the grace period
		}
		a.Raise(sig)
	case endsJob:
		n.quit(*launch.EndedBy(sig))
	}
}

func (s *server) relay(node int, m agent.Signal) {
	if m.Name == "SIGUSR1" {
		select {
		case s.reports <- syscall.SIGUSR1:
		default:
		}
	}
	m.Relay(s.hub, nodeName(node))
}

// suspend comes before this process stops, and after it continues. Node 0 may be stopped too, and then reads it later.
func (n *node) suspend(stops bool) {
	if stops != n.turns.isStopped() {
		n.turns++
		_, _ = n.agent.Load().Call(n.turns, 3*control.ReplyLimit) // the hub's Suspend precedes the reply, and run reports a loss
	}
}

func (t turns) isStopped() bool { return t%2 == 1 }

// suspend keeps all PEs stopped while any node is.
func (s *server) suspend(node int, t turns) {
	s.suspendMu.Lock()
	defer s.suspendMu.Unlock()
	s.turns[node] = max(s.turns[node], t)
	s.mu.Lock()
	s.members[node].conn.Excuse(s.turns[node].isStopped())
	s.mu.Unlock()
	s.hub.Suspend(slices.ContainsFunc(s.turns, turns.isStopped))
}
