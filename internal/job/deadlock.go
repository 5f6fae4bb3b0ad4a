package job

import (
	"context"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/rma"
)

// OnDeadlock calls found, on another goroutine, if every PE of the job comes to be stuck:
// see [diag.Stuck]. Looking involves all PEs, so it happens only if the wait is long
// and elected then returns true. Once stop has returned, neither function is running.
func (j *Job) OnDeadlock(elected func() bool, found func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		defer diag.IgnoreWaits()()
		if pause(ctx) && elected() && j.awaitDeadlock(ctx) {
			found()
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

// pause reports whether ctx lasted for the time between two checks.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(diag.CheckEvery()):
		return true
	}
}

// awaitDeadlock needs two rounds in a row to agree, since a PE just woken still seems stuck.
func (j *Job) awaitDeadlock(ctx context.Context) (found bool) {
	wasStuck := false
	for round := 0; ; round++ {
		if round%diag.AskEvery == 0 {
			for pe := range j.Size {
				j.RMA.Apply(pe, &j.Area.Waits[pe].Asked, rma.Atomic{Op: rma.Swap, Value: 1})
			}
			j.RMA.Flush()
		}
		if !pause(ctx) {
			return false
		}
		isStuck := j.allStuck()
		if isStuck && wasStuck {
			return true
		}
		wasStuck = isStuck
	}
}

func (j *Job) allStuck() bool {
	for pe := range j.Size {
		if j.RMA.Exchange(pe, &j.Area.Waits[pe].State, rma.Atomic{Op: rma.Load}) != diag.Stuck {
			return false
		}
	}
	return true
}
