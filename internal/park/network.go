package park

import (
	"context"
	"runtime"
	"sync/atomic"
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

	// Once a goroutine has run for 10 ms without rescheduling, Go's sysmon thread takes its P
	// whenever it finds it in C, as a poll mostly is. That costs thousands of context switches a second.
	rescheduleEvery = 5 * time.Millisecond
)

var rescheduledAt atomic.Int64 // by host.Now

func rescheduleIfDue(now time.Duration) {
	if now-time.Duration(rescheduledAt.Load()) > rescheduleEvery {
		rescheduledAt.Store(int64(now))
		runtime.Gosched()
	}
}

// pollNetwork is the first phases of a wait in a job of several nodes. At first it
// seldom calls Gosched, which wakes a thread for the spare P. Nor does it heed a busy core,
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
		rescheduleIfDue(now) // after a poll, so that our own packets travel meanwhile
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
