// Package host is a monotonic clock that reads alike in all processes of a job.
package host

import "time"

var (
	start     = time.Now()
	startWall = time.Duration(start.UnixNano())
)

// Now returns the time since the Unix epoch. It follows the wall clock only at
// start-up, so it never steps.
func Now() time.Duration { return startWall + time.Since(start) }
