package dist

import "time"

func SetCombinerBytes(n int) { combinerBytes = n }

// SetLongDrain says when a Drain's timer starts its sync step. At 0, a member may
// leave Drain while others are still in it.
func SetLongDrain(d time.Duration) { longDrain = d }
