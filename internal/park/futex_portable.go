//go:build !linux || pgasportable

package park

import (
	"sync/atomic"
	"time"
)

const canYield = false

// futexWait polls the door, the more slowly the longer the caller has waited.
func futexWait(door *atomic.Uint32, seen uint32, waited, timeout time.Duration) {
	const shortest, longest = 10 * time.Microsecond, 25 * time.Millisecond
	start := time.Now()
	for slept := time.Duration(0); door.Load() == seen && slept < timeout; slept = time.Since(start) {
		nap(min(max((waited+slept)/4, shortest), longest))
	}
}

func futexWake(*atomic.Uint32) {}

func yieldCore() {}
