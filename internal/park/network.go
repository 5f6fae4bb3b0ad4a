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

	// A peer may take this long to send a mebibyte, of which little shows here until it has nearly ended.
	longestPause = time.Millisecond

	// RMA shows no packets, but a poll that takes this long has moved its bytes.
	workingPoll = 10 * time.Microsecond

	// Once a goroutine has run for 10 ms without rescheduling, Go's sysmon thread takes its P
	// whenever it finds it in C, as a poll mostly is. That costs thousands of context switches a second.
	rescheduleEvery = 5 * time.Millisecond
)

var rescheduledAt atomic.Int64 // by host.Now

// pollNetwork is the first phases of a wait in a job of several nodes.
func pollNetwork(ctx context.Context, start time.Duration, ready func() bool) bool {
	network := process.Network
	polled := func() bool {
		network.Poll()
		return ready()
	}
	var done bool
	if process.Oversubscribed {
		done = yield(start, unlimited, polled)
	} else {
		done = pollOnOwnCore(ctx, start, polled)
	}
	if !done {
		network.StopPolling()
	}
	return done
}

// pollOnOwnCore spins while packets come and go, and yields during a pause. It seldom calls
// Gosched, which wakes a thread for the spare P; other goroutines can run on that P anyway.
func pollOnOwnCore(ctx context.Context, start time.Duration, polled func() bool) bool {
	movedAt, moves := start, process.Network.Moves()
	for now := start; now-start < serveFor && ctx.Err() == nil; {
		if pause := now - movedAt; pause > pollNetworkFor {
			if pause > longestPause || !yieldOnce(now) {
				return false
			}
			now = host.Now()
		}
		if polled() {
			return true
		}
		began := now
		now = host.Now()
		if seen := process.Network.Moves(); seen != moves || now-began > workingPoll {
			movedAt, moves = now, seen
		}
		if now-time.Duration(rescheduledAt.Load()) > rescheduleEvery { // after a poll, so that our own packets travel meanwhile
			rescheduledAt.Store(int64(now))
			runtime.Gosched()
		}
	}
	return false
}

// yieldOnce reports whether it gave up the core, which it does unless it is better to park.
func yieldOnce(now time.Duration) bool {
	if !process.yields || process.UnderQuota || !process.Shared.backoff.mayYield(now) {
		return false
	}
	yieldCore()
	if end := host.Now(); end-now >= process.slowYield {
		process.Shared.backoff.recordSlowYield(now, end, process.fastYields.Swap(0))
	} else {
		process.fastYields.Add(1)
	}
	return true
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
