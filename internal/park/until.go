// Package park blocks a goroutine until shared memory changes.
//
// No one way of waiting suits every machine, so a wait has three phases. It spins
// while each PE has a core, lets other threads have the core while that is cheap, and
// then parks: it sleeps on a futex until an [Eventcount] is notified.
package park

import (
	"context"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/inline"
)

const (
	spinPolls    = 2000                  // a few cache-line transfers, even between distant cores
	spinFor      = 25 * time.Microsecond // then a system call is a small part of the wait
	goschedEvery = 4 * time.Microsecond  // how often a spinner lets other goroutines run
)

func maySpin() bool { return process.spins && !process.coreBusy.Load() }

// Spin polls a cheap condition for a microsecond or two, if spinning pays, and
// reports whether it came to hold. It is inlined, condition and all. Callers
// follow it with Until.
func Spin(ready func() bool) (ok bool) {
	inline.Outer(func() {
		polls := 1
		if maySpin() {
			polls = spinPolls
		}
		for ; polls > 0; polls-- {
			if ready() {
				ok = true
				return
			}
		}
	})
	return ok
}

// Until blocks until ready returns true, or else returns the context's error.
// Whoever makes ready true must notify event afterwards. If the wait is long,
// describe supplies its line in the stall report; nil keeps it out.
func Until(ctx context.Context, kind diag.WaitKind, event Eventcount, ready func() bool, describe func() string) error {
	start := host.Now()
	var done bool
	switch {
	case process.Network != nil:
		done = pollNetwork(ctx, start, ready)
	case process.naps:
		process.waiters.Add(1)
		defer process.waiters.Add(-1)
		done = shareCore(ctx, kind, start, event, ready)
	default:
		done = maySpin() && spin(start, spinFor, ready) || yield(start, unlimited, ready)
	}
	if done {
		return nil
	}
	process.balancer.leave()
	return park(ctx, kind, start, event, ready, describe)
}

// Wait is Until for a wait that cannot be cancelled.
func Wait(kind diag.WaitKind, event Eventcount, ready func() bool, describe func() string) {
	_ = Until(context.Background(), kind, event, ready, describe)
}

// Poll is Until for a condition with no eventcount, which it checks on a timer.
func Poll(ctx context.Context, ready func() bool, describe func() string) error {
	event := process.silent.Eventcount()
	event.lossy = true
	return Until(ctx, diag.ForAnything, event, ready, describe)
}

// Park is Until for a background goroutine that expects a long wait. It neither spins
// nor yields, and stays out of the stall report.
func Park(ctx context.Context, event Eventcount, ready func() bool) error {
	return park(ctx, diag.ForAnything, host.Now(), event, ready, nil)
}

func spin(start, length time.Duration, ready func() bool) bool {
	for now, goschedAt := start, start+goschedEvery; now-start < length; now = host.Now() {
		for range 8 {
			if ready() {
				return true
			}
		}
		if now > goschedAt {
			gosched()
			goschedAt = now + goschedEvery
		}
	}
	return false
}
