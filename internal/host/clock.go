package host

import (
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
