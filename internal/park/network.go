package park

import (
	"context"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

// Network is what a wait needs from a job of several nodes.
type Network interface {
	// Poll applies the writes that have come from other nodes, and sends our own.
	Poll()
	// StopPolling leaves that to another goroutine, since the caller will sleep.
	StopPolling()
	// Moves changes whenever a packet has come or gone.
	Moves() uint32
}

// A wait polls for a few round trips. While other PEs keep sending, it polls on, since
// it answers them in half the time that the progress goroutine takes. It parks in the
// end all the same, since reports list only parked waits.
const (
	pollNetworkFor = 100 * time.Microsecond
	serveFor       = 500 * time.Millisecond

	// RMA shows no packets, but a poll that takes this long has moved its bytes.
	workingPoll = 10 * time.Microsecond
)

// pollNetwork is the first phases of a wait in a job of several nodes. At first it
// neither calls Gosched, which wakes a thread for the spare P, nor heeds a busy core,
// since that is usually the progress goroutine standing in for waiters that sleep.
func pollNetwork(ctx context.Context, start time.Duration, ready func() bool) bool {
	network := process.Network
	polled := func() bool {
		network.Poll()
		return ready()
	}
	last, moves := start, network.Moves()
	for now := start; !process.Oversubscribed && now-last < pollNetworkFor && now-start < serveFor && ctx.Err() == nil; {
		if polled() {
			return true
		}
		began := now
		now = host.Now()
		if seen := network.Moves(); seen != moves || now-began > workingPoll {
			last, moves = now, seen
		}
	}
	if yield(start, unlimited, polled) {
		return true
	}
	network.StopPolling()
	return false
}
