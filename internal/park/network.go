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
	// KeepPolling is called every KeepPollingEvery, while waits poll on a core of their own.
	KeepPolling()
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
	rescheduleEvery = 4 * KeepPollingEvery
)

// KeepPollingEvery is about 2 ms, and a power of two so that dividing by it is cheap.
const KeepPollingEvery = 1 << 21 * time.Nanosecond

var choresDoneAt atomic.Int64 // by host.Now

// doChores does what is due at multiples of a period. Hosts agree on the time, so all pause at once,
// where otherwise each pause would hold up the others.
func doChores(now time.Duration) {
	last := time.Duration(choresDoneAt.Swap(int64(now)))
	process.Network.KeepPolling()
	if now/rescheduleEvery != last/rescheduleEvery {
		runtime.Gosched()
	}
}

// pollNetwork is the first phases of a wait in a job of several nodes. On a core of its own, it
// spins while packets come and go, and yields during a pause. It seldom calls Gosched, which wakes
// a thread for the spare P; other goroutines can run on that P anyway.
//
// It is not split, since each function between the program and the poll lengthens a round trip.
func pollNetwork(ctx context.Context, start time.Duration, ready func() bool) bool {
	network := process.Network
	if process.Oversubscribed {
		return yieldAndPoll(start, ready)
	}
	movedAt, moves := start, network.Moves()
	for now := start; now-start < serveFor && ctx.Err() == nil; {
		if pause := now - movedAt; pause > pollNetworkFor {
			if pause > longestPause || !yieldOnce(now) {
				break
			}
			now = host.Now()
		}
		network.Poll()
		if ready() {
			return true
		}
		began := now
		now = host.Now()
		if seen := network.Moves(); seen != moves || now-began > workingPoll {
			movedAt, moves = now, seen
		}
		// After a poll, so that our own packets travel meanwhile.
		if now/KeepPollingEvery != time.Duration(choresDoneAt.Load())/KeepPollingEvery {
			doChores(now)
		}
	}
	network.StopPolling()
	return false
}

func yieldAndPoll(start time.Duration, ready func() bool) bool {
	done := yield(start, unlimited, func() bool {
		process.Network.Poll()
		return ready()
	})
	if !done {
		process.Network.StopPolling()
	}
	return done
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
