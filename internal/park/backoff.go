package park

import (
	"sync/atomic"
	"time"
)

// YieldBackoff disables sched_yield for the whole job after a slow yield, which means
// that a CPU-bound process took a time slice. A sleeping PE would have been woken at
// once. It lies in shared memory, so that only one PE pays to find this out.
type YieldBackoff struct {
	until  atomic.Int64 // when the last back-off ends, by host.Now
	length atomic.Int64 // how long it is
}

const (
	minBackoff   = time.Millisecond
	maxBackoff   = 250 * time.Millisecond
	repeatWithin = 10 * time.Millisecond
)

func (b *YieldBackoff) mayYield(now time.Duration) bool { return int64(now) >= b.until.Load() }

// recordSlowYield starts a back-off. A lone slow yield is noise and gets the shortest.
// One that comes soon after the last back-off makes the next four times as long.
func (b *YieldBackoff) recordSlowYield(began, now time.Duration) {
	lastEnded := time.Duration(b.until.Load())
	if began < lastEnded {
		return // another PE has reported the same delay
	}
	length := minBackoff
	if began-lastEnded < repeatWithin {
		length = min(4*max(time.Duration(b.length.Load()), minBackoff), maxBackoff)
	}
	b.length.Store(int64(length))
	b.until.Store(int64(now + length))
}
