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

// awaitDeadlock needs two rounds to agree, and every PE to have run between them, since one that
// has been woken seems stuck until it does.
func (j *Job) awaitDeadlock(ctx context.Context) (found bool) {
	wasStuck := false
	for round := 0; ; round++ {
		if round%diag.AskEvery == 0 {
			j.askAll()
		}
		if !pause(ctx) {
			return false
		}
		haveRun := wasStuck && j.allHave(0, func(t *diag.WaitTable) *uint64 { return &t.Asked })
		isStuck := j.allHave(diag.Stuck, func(t *diag.WaitTable) *uint64 { return &t.State })
		switch {
		case isStuck && haveRun:
			return true
		case isStuck && !wasStuck:
			j.askAll()
		}
		wasStuck = isStuck
	}
}

// askAll sets a word that each PE's watcher clears at its next check.
func (j *Job) askAll() {
	for pe := range j.Size {
		j.RMA.Apply(pe, &j.Area.Waits[pe].Asked, rma.Atomic{Op: rma.Swap, Value: 1})
	}
	j.RMA.Flush()
}

func (j *Job) allHave(value uint64, word func(*diag.WaitTable) *uint64) bool {
	for pe := range j.Size {
		if j.RMA.Exchange(pe, word(&j.Area.Waits[pe]), rma.Atomic{Op: rma.Load}) != value {
			return false
		}
	}
	return true
}
