package park

import (
	"context"
	"runtime"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
)

const (
	postAfter = 20 * time.Millisecond // a wait this long goes on the stall board
	forever   = time.Hour

	longestNap = 10 * time.Millisecond
)

// SafetyTimers is turned off by tests that look for lost wake-ups.
var SafetyTimers = true

// doze is the last phase of a wait: the sleeper's half of the Eventcount protocol.
func doze(ctx context.Context, start time.Duration, bell Eventcount, ready func() bool, describe func() string) error {
	if ctx.Done() != nil {
		// The knock changes the door after ctx.Err turns non-nil, so the loop
		// sees the error or does not sleep.
		door := bell.door
		defer context.AfterFunc(ctx, func() { knock(door) })()
	}
	var notice *diag.WaitRecord
	unblock := func() {}
	defer func() {
		notice.Remove()
		unblock()
	}()

	runtime.Gosched() // a thread in a system call keeps its P for a while
	for uselessRings := 0; ; {
		seen := bell.door.Load()
		bell.armed.Store(1)
		mem.FullFence() // ready may use plain loads
		if ready() {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		waited := host.Now() - start
		switch {
		case notice != nil:
			notice.Update(describe())
		case describe != nil && waited >= postAfter:
			notice = diag.RecordWait(start, describe)
			if _, timed := ctx.Deadline(); !timed {
				unblock = diag.Block(start)
			}
		}
		waitAt(bell.door, seen, waited, timeout(bell, waited, describe != nil))
		if ready() {
			return nil
		}
		if bell.unreliable && bell.armed.Load() == 0 {
			// Writes stream at the object without meeting the condition. Leaving
			// the bell unarmed for a part of the wait spares both sides' cores.
			if uselessRings++; uselessRings > 2 && waited/8 >= time.Millisecond {
				time.Sleep(min(waited/8, longestNap))
			}
		}
	}
}

func timeout(bell Eventcount, waited time.Duration, reported bool) time.Duration {
	// The bounds grow with the job, so that a thousand idle PEs do not fill a core.
	shortest, longest := time.Millisecond+perPE(50*time.Microsecond), 50*time.Millisecond+perPE(200*time.Microsecond)
	switch {
	case !SafetyTimers:
		return forever
	case bell.unreliable:
		return min(max(waited/4, shortest), longest)
	case !reported:
		return forever
	case waited < postAfter:
		return postAfter
	default: // only to keep the notice fresh
		return 20 * longest
	}
}
