package host

import (
	"math"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	start     = time.Now()
	startWall = time.Duration(start.UnixNano())
	offset    atomic.Int64
)

// Now returns the time since the Unix epoch. It follows the wall clock only at
// start-up, so it is monotonic and reads alike in all processes of a job.
func Now() time.Duration { return startWall + time.Duration(offset.Load()) + time.Since(start) }

// CPUTime returns how much processor time this process has used.
func CPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// SetClockOffset makes Now read as on another machine, whose clock is so far ahead.
func SetClockOffset(ahead time.Duration) { offset.Store(int64(ahead)) }

// ClockOffset estimates how far their clock is ahead of ours, by Cristian's algorithm.
// The error is at most half of the shortest round trip.
func ClockOffset(ours, theirs func() time.Duration) (offset time.Duration) {
	const samples = 8
	shortest := time.Duration(math.MaxInt64)
	for range samples {
		sent, reading := ours(), theirs()
		if trip := ours() - sent; trip < shortest {
			shortest, offset = trip, reading-(sent+trip/2)
		}
	}
	return offset
}
