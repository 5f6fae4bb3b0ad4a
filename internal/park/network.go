package park

import (
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
)

// Network is what a wait needs from a job of several nodes.
type Network interface {
	// Poll applies the writes that have come from other nodes, and sends our own.
	Poll()
	// StopPolling leaves that to another goroutine, since the caller will sleep.
	StopPolling()
}

// EventcountAt returns the eventcount that is made of two words.
func EventcountAt(hasWaiters, futex *atomic.Uint32) Eventcount {
	return Eventcount{armed: hasWaiters, door: futex}
}

// Words is the inverse of EventcountAt. The futex word lies after the other.
func (b Eventcount) Words() (hasWaiters, futex *atomic.Uint32) { return b.armed, b.door }

// ParkUnless sleeps once, until a notification or the timeout, unless ready returns true.
func (b Eventcount) ParkUnless(ready func() bool, timeout time.Duration) {
	seen := b.door.Load()
	b.armed.Store(1)
	mem.FullFence()
	if !ready() {
		futexWait(b.door, seen, 0, timeout)
	}
}

var network Network // nil if the job has one node

// UseNetwork has waits poll a network. It is called with Configure.
func UseNetwork(n Network) { network = n }

// pollNetwork is the first phases of a wait in a job of several nodes.
func pollNetwork(start time.Duration, ready func() bool) bool {
	polled := func() bool {
		network.Poll()
		return ready()
	}
	if maySpin() && spin(start, polled) || yield(start, polled) {
		return true
	}
	network.StopPolling()
	return false
}
