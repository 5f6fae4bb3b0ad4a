package park

import (
	"sync/atomic"
	"time"
)

// yieldBackoff disables sched_yield for the whole job after a slow yield, which means
// that a CPU-bound process took a time slice. A sleeping PE would have been woken at
// once. It lies in shared memory, so that only one PE pays to find this out.
type yieldBackoff struct {
	until atomic.Int64 // when the last back-off ends, by host.Now
	since atomic.Int64 // when yields began to be slow
}

const (
	minBackoff   = time.Millisecond
	maxBackoff   = 250 * time.Millisecond
	repeatWithin = 10 * time.Millisecond
	quietAfter   = 16 // fast yields in a row; a busy neighbour would have taken one of them
)

func (b *yieldBackoff) mayYield(now time.Duration) bool { return int64(now) >= b.until.Load() }

// recordSlowYield starts a back-off. A lone slow yield is noise and gets the shortest.
// If yields are slow again at once, the next lasts as long as they have been slow.
// So a busy neighbour costs few slices, and a burst of work is soon forgotten.
// fastYields is how many the caller has made since its last slow one.
func (b *yieldBackoff) recordSlowYield(began, now time.Duration, fastYields int64) {
	lastEnded := time.Duration(b.until.Load())
	if began < lastEnded {
		return // another PE has reported the same delay
	}
	if began-lastEnded >= repeatWithin || fastYields >= quietAfter {
		b.since.Store(int64(now))
	}
	slowFor := now - time.Duration(b.since.Load())
	b.until.Store(int64(now + min(max(slowFor, minBackoff), maxBackoff)))
}
