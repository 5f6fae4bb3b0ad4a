package diag

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

// A long wait does not show that its PE is stalled, since other goroutines may be busy. So
// while it has one, a PE looks at itself four times in the stall time. If it finds work or
// progress, the clocks of its wait records stop, and start from zero once it finds none.

var activity struct {
	progressed atomic.Bool // since the last look

	sync.Mutex
	waits, waitsOnInit int // long ones
	watching           bool
}

// NoteProgress records that a wait has ended with what it waited for.
func NoteProgress() {
	if !activity.progressed.Load() {
		activity.progressed.Store(true)
	}
}

// NapTime returns for how long a wait on an oversubscribed host naps, before it parks and can be
// recorded. That allows for every PE being woken from parking and then napping, on a busy machine.
func NapTime(pes int) time.Duration {
	return 10*time.Millisecond + time.Duration(pes)*2*time.Millisecond
}

// StallTime returns how long all PEs must be blocked before the report. In a large job that
// may be more than was asked for, or the report would come before a busy PE had looked at itself.
func StallTime(asked time.Duration, pes int) time.Duration {
	if asked == 0 {
		return 0
	}
	return max(asked, NapTime(pes)+2*minPause(pes)) // a PE starts to look only after its naps
}

func beginLongWait(ctx context.Context, onInit bool) (end func()) {
	count := func(n int) {
		activity.waits += n
		if onInit {
			activity.waitsOnInit += n
		}
	}
	activity.Lock()
	defer activity.Unlock()
	if activity.waits == 0 {
		activity.progressed.Store(false) // that is old news
	}
	count(1)
	if !activity.watching && process.stall > 0 {
		activity.watching = true
		go watchActivity()
	}
	return func() {
		if ctx.Err() == nil {
			NoteProgress()
		}
		activity.Lock()
		defer activity.Unlock()
		count(-1)
	}
}

func watchActivity() {
	AddHelpers(1)
	defer AddHelpers(-1)
	period := max(process.stall/4, 10*time.Millisecond, minPause(process.pes))
	for pause := period; ; {
		start, cpu := host.Now(), host.CPUTime()
		time.Sleep(pause)

		activity.Lock()
		waits, initInLongWait := activity.waits, activity.waitsOnInit > 0
		activity.watching = waits > 0
		activity.Unlock()
		if waits == 0 {
			return
		}
		now := host.Now()
		load := float64(host.CPUTime()-cpu) / float64(now-start)
		progressed := activity.progressed.Swap(false)
		process.waits.setBusy(progressed || works(waits, initInLongWait, load))
		pause = max(period, censusShare*(host.Now()-now))
	}
}

// These bound the pause that a census causes in a job that asked for no profile. Waiters have an
// allowance of their own, since without a census the load of their polls would pass for work.
const (
	mostToCount        = 2000
	mostWaitersToCount = 10_000
)

// works reports whether the PE does anything but wait. Its load is the cores that it has been using.
func works(waits int, initInLongWait bool, load float64) bool {
	if runtime.NumGoroutine() > mostToCount+min(waits, mostWaitersToCount) {
		return load > 0.1
	}
	c := takeCensus()
	mayRunC := c.inSystem > 0 || foreign != nil // of which a stack shows nothing
	return c.working > 0 || c.initWaits && !initInLongWait || mayRunC && load > 0.5
}

// setBusy stops the clocks of the table's waits, or starts again those that were stopped.
func (t *WaitTable) setBusy(isBusy bool) {
	for i := range t {
		// A swap fails only if the wait has just ended.
		switch since := t[i].since.Load(); {
		case isBusy && since > 0:
			t[i].since.CompareAndSwap(since, busy)
		case since == busy:
			t[i].since.CompareAndSwap(busy, int64(host.Now()))
		}
	}
}
