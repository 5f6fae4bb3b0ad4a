package park

import (
	"context"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
)

const (
	forever  = time.Hour
	maxPause = 10 * time.Millisecond
)

// park is the last phase of a wait: the waiter's half of the Eventcount protocol.
func park(ctx context.Context, kind diag.WaitKind, start time.Duration, event Eventcount, ready func() bool, describe func() string) error {
	if ctx.Done() != nil {
		// On cancellation, increment the futex word. ctx.Err is set first, so the
		// loop either sees the error or its futex wait returns at once.
		futex := event.futex
		defer context.AfterFunc(ctx, func() { wakeAll(futex) })()
	}
	var record *diag.WaitRecord
	var endLongWait func(fulfilled bool)
	defer func() {
		record.Remove()
		if endLongWait != nil {
			endLongWait(ctx.Err() == nil)
		}
	}()

	gosched() // a thread in a system call keeps its P for a while
	for uselessWakeUps := 0; ; {
		seen, isReady := event.prepareWait(ready)
		if isReady {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		waited := host.Now() - start
		switch {
		case record != nil:
			record.Update(describe())
		case describe != nil && waited >= process.recordAfter:
			record = diag.RecordWait(start, describe)
			if endLongWait == nil { // a full table leaves record nil
				endLongWait = diag.BeginLongWait(kind)
			}
		}
		var before traffic
		if describe != nil { // a background goroutine never polls, and may have parked before Configure
			before = lookAtTraffic()
		}
		process.queues.wait(event.futex, seen, waited, timeout(event, waited, describe != nil))
		if ready() || before.pollIfBusy(ctx, ready) {
			return nil
		}
		if event.lossy && event.hasWaiters.Load()&sleeping == 0 {
			// Writes keep coming without meeting the condition. A pause with
			// hasWaiters clear spares both sides the system calls.
			uselessWakeUps++
			if uselessWakeUps > 2 && waited/8 >= time.Millisecond {
				time.Sleep(min(waited/8, maxPause))
			}
		}
	}
}

func timeout(event Eventcount, waited time.Duration, recorded bool) time.Duration {
	switch {
	case event.futex == &process.silent.futex:
		// Only the timer ends this sleep. Were it long beside the wait, PEs that poll
		// for each other would make each other wait long enough to sleep again.
		return min(max(waited/16, process.minSleep/64), process.maxSleep)
	case event.lossy:
		return min(max(waited/4, process.minSleep), process.maxSleep)
	case !recorded:
		return forever
	case waited < process.recordAfter:
		return process.recordAfter
	default: // only to refresh the wait record
		return 20 * process.maxSleep
	}
}
