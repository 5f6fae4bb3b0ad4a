package host

import "time"

var (
	start     = time.Now()
	startWall = time.Duration(start.UnixNano())
)

// Now returns the time since the Unix epoch. It follows the wall clock only at
// start-up, so it is monotonic and reads alike in all processes of a job.
func Now() time.Duration { return startWall + time.Since(start) }
