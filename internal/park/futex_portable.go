//go:build !linux || pgasportable

package park

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const canYield = false

// futexWait polls the word, the more slowly the longer the caller has waited. The pause
// is a small part of the wait, since a PE that wakes late makes the next wait longer.
func futexWait(futex *atomic.Uint32, seen uint32, waited, timeout time.Duration) {
	const shortest, longest = 10 * time.Microsecond, 50 * time.Millisecond
	start := time.Now()
	for slept := time.Duration(0); futex.Load() == seen && slept < timeout; slept = time.Since(start) {
		pause := min(max((waited+slept)/8, shortest), longest)
		if left := timeout - slept; left < pause*3/2 {
			pause = left // end on time, with no wake-up just before it
		}
		sleep(pause)
	}
}

func futexWaitKeepingP(*atomic.Uint32, uint32, time.Duration) {}

func futexWake(*atomic.Uint32) {}

func yieldCore() {}

// sleep avoids Go's timers where they may round a short sleep up to a millisecond.
func sleep(d time.Duration) {
	if d >= time.Millisecond {
		time.Sleep(d)
		return
	}
	limit := unix.NsecToTimeval(int64(d))
	_, _ = unix.Select(0, nil, nil, nil, &limit)
}
