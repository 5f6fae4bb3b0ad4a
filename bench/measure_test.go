package main

import (
	"testing"
	"time"
)

func TestAnInterruptionDoesNotKeepBatchesShort(t *testing.T) {
	calls := 0
	times, runs := workload{runs: 1000}.schedule(false).sample(func(runs int) time.Duration {
		calls++
		if calls == 3 {
			return 50 * time.Millisecond
		}
		return time.Duration(runs) * 100 * time.Microsecond
	})
	if len(times) != 9 || runs != 128 || times[0] != 12800*time.Microsecond {
		t.Errorf("got batches of %d runs, which took %v", runs, times)
	}
}
