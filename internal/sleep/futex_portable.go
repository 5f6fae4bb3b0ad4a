//go:build !linux || pgasportable

package sleep

import (
	"sync/atomic"
	"time"
)

const canYield = false

// futexWait polls the door, ever more slowly.
func futexWait(door *atomic.Uint32, seen uint32, timeout time.Duration) {
	const shortest, longest = 10 * time.Microsecond, 8 * time.Millisecond
	start := time.Now()
	for waited := time.Duration(0); door.Load() == seen && waited < timeout; waited = time.Since(start) {
		nap(min(max(waited/4, shortest), longest))
	}
}

func futexWake(*atomic.Uint32) {}

func yieldCore() {}
