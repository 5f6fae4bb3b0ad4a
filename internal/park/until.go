// Package park blocks a goroutine until shared memory changes.
//
// No one way of waiting suits every machine, so a wait goes through three: it
// spins while each PE has a core, yields the core while that is cheap, and then
// sleeps on a futex until a [Eventcount] rings.
package park

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/inline"
)

const (
	spinPolls = 2000                  // a few cache-line transfers, even between distant cores
	spinFor   = 25 * time.Microsecond // then a system call is a small part of the wait
	turnEvery = 4 * time.Microsecond  // how often a spinner lets other goroutines run

	// A yield that takes this long ran another thread, which spinning would delay.
	switchTakes = 2 * time.Microsecond
)

var (
	crowded    = true        // PEs outnumber cores, or that is not yet known
	underQuota bool          // see SpareQuota
	jobPEs     int           // 0 until Configure
	weather    *YieldBackoff // nil until Configure: waits go straight to sleep
	coreBusy   atomic.Bool   // the last yield found another thread waiting for this core
)

// Configure tells waits about the job, before any but the caller's can start.
func Configure(pes int, isCrowded bool, shared *YieldBackoff) {
	jobPEs, crowded, weather = pes, isCrowded, shared
}

// yieldFor is how long a wait yields before it sleeps, by when a wake-up is a small
// part of it. A single yield that takes longer counts as slow. It allows for every
// PE waking and taking a turn, or else sleeping would make yields look slow.
func yieldFor() time.Duration { return 500*time.Microsecond + perPE(25*time.Microsecond) }

// SpareQuota tells waits that a CPU quota cannot keep every PE running. It is
// called with Configure.
func SpareQuota() { underQuota = true }

// pollFor is how long a wait may use a core before it sleeps. Under a quota, even
// polling on an idle core takes time from the PEs that compute, so a wait polls
// only for about as long as a sleep and a wake-up take.
func pollFor() time.Duration {
	switch {
	case !underQuota:
		return yieldFor()
	case crowded:
		return 2*spinFor + perPE(2*switchTakes) // every PE needs a turn on a core
	}
	return 2 * spinFor
}

func perPE(d time.Duration) time.Duration { return time.Duration(jobPEs) * d }

func maySpin() bool { return !crowded && !coreBusy.Load() }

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
// Whoever makes ready true must ring the bell afterwards. If the wait is long,
// describe supplies its line in the stall report; nil keeps it out.
func Until(ctx context.Context, bell Eventcount, ready func() bool, describe func() string) error {
	start := host.Now()
	if maySpin() && spin(start, ready) || yield(start, ready) {
		return nil
	}
	return doze(ctx, start, bell, ready, describe)
}

// Park is Until for a background goroutine that expects a long wait. It neither spins
// nor yields, and stays out of the stall report.
func Park(ctx context.Context, bell Eventcount, ready func() bool) error {
	return doze(ctx, host.Now(), bell, ready, nil)
}

func spin(start time.Duration, ready func() bool) bool {
	for now, turn := start, start+turnEvery; now-start < spinFor; now = host.Now() {
		for range 8 {
			if ready() {
				return true
			}
		}
		if now > turn {
			runtime.Gosched()
			turn = now + turnEvery
		}
	}
	return false
}

func yield(start time.Duration, ready func() bool) bool {
	if !canYield || weather == nil {
		return false
	}
	now := host.Now()
	for yields := 1; now-start < pollFor() && weather.yieldingPays(now); yields++ {
		if yields%4 == 0 {
			runtime.Gosched()
			now = host.Now()
		}
		before := now
		yieldCore()
		now = host.Now()
		weather.noteYield(now, now-before)
		if busy := now-before > switchTakes; busy != coreBusy.Load() {
			coreBusy.Store(busy)
		}
		if ready() {
			return true
		}
	}
	return false
}
