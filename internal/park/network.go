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

// pollNetwork is the first phases of a wait in a job of several nodes. It spins while the network
// is busy, and yields during a pause, such as a peer's sending of a mebibyte makes.
//
// As it spins it seldom calls Gosched, which wakes a thread for the spare P. Nor does it heed a
// busy core, since that is usually the progress goroutine standing in for waiters that sleep.
func pollNetwork(ctx context.Context, start time.Duration, ready func() bool) (done bool) {
	network := process.Network
	moves := network.Moves()
	now, movedAt := start, start
	poll := func() (moved bool) {
		network.Poll()
		if done = ready(); done {
			return false
		}
		began, seen := now, moves
		now, moves = host.Now(), network.Moves()
		return !process.Oversubscribed && (moves != seen || now-began > workingPoll)
	}
	for goesOn := true; goesOn && !done; {
		switch {
		case now-start > serveFor || ctx.Err() != nil:
			goesOn = false
		case !process.Oversubscribed && now-movedAt < pollNetworkFor:
			if poll() {
				movedAt = now
			}
			rescheduleIfDue(now) // after a poll, so that our own packets travel meanwhile
		default:
			goesOn = yield(now, unlimited, func() bool {
				now = host.Now()
				return poll() || done
			})
			movedAt = now
		}
	}
	if !done {
		network.StopPolling()
	}
	return done
}

// traffic is a look at the network, taken before a waiter sleeps.
type traffic struct {
	at    time.Duration
	moves uint32
}

func lookAtTraffic() traffic {
	if process.Network == nil || process.Oversubscribed {
		return traffic{}
	}
	return traffic{host.Now(), process.Network.Moves()}
}

var resumed atomic.Bool // one waiter is enough to answer the other PEs

// pollIfBusy has a parked waiter poll again, if packets have kept coming since the look. Otherwise
// one pause of its peers would double their round trips for the rest of the wait.
func (t traffic) pollIfBusy(ctx context.Context, ready func() bool) (done bool) {
	if t.at == 0 {
		return false
	}
	now := lookAtTraffic()
	if now.at-t.at > time.Duration(now.moves-t.moves)*2*pollNetworkFor || !resumed.CompareAndSwap(false, true) {
		return false
	}
	defer resumed.Store(false)
	return pollNetwork(ctx, now.at, ready)
}
