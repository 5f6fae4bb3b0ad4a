package diag

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

// A long wait does not show that its PE is stalled, since other goroutines may be busy. So
// while a PE has one, a watcher goroutine takes a census of the others, and publishes a State:
//
//	Working  a goroutine runs, a wait has ended, or data has moved
//	Idle     none of that, though a timer or input may yet wake a goroutine
//	Stuck    Idle, and for five checks in a row only another PE could have changed that:
//	         - the Init goroutine is in a ForPeer or InCollective wait, or it is blocked on a
//	           channel or a mutex while another goroutine is in an InCollective wait;
//	         - no goroutine sleeps or waits for the system; and
//	         - the process uses next to no CPU time.
//
// The stall report needs all PEs not Working for the stall time, in which the watcher looks
// four times. A collective Close gives up when all are Stuck. That takes a look at every
// check, so the watcher tries for it only while another PE asks.

// State is a watcher's verdict. It is a plain word, since other nodes read it by an atomic.
type State = uint64

// The states.
const (
	Idle State = iota
	Working
	Stuck
)

// WaitKind says what can end a wait.
type WaitKind int

// The kinds of wait.
const (
	ForAnything  WaitKind = iota // perhaps the PE's own timer or goroutine
	ForPeer                      // only another PE; but a listener may wait so for ever in a correct program
	InCollective                 // only the other members, who must all come
)

const (
	checksToBeStuck = 5

	// AskEvery is after how many checks a PE must set Asked again.
	AskEvery = 10

	idleLoad = 0.1 // in cores
)

// CheckEvery returns the time between two checks.
func CheckEvery() time.Duration { return max(200*time.Millisecond, minPause(process.pes)) }

// minPause is the least time between a PE's looks at itself. Each wakes several
// threads, so thousands of PEs that looked more often would leave no core for the job.
func minPause(pes int) time.Duration { return time.Duration(pes) * 2 * time.Millisecond }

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

// longWaits counts the waits that are old enough for the table, whether or not it had room.
type longWaits struct {
	all, onInit                int
	dependent, dependentOnInit int // those that can make the PE Stuck
}

var watcher struct {
	progressed atomic.Bool // since the last look

	sync.Mutex
	waits   longWaits
	running bool
	freeAt  time.Duration // when the PE last did not seem Stuck

	ignored sync.Map // goroutines, by ID
}

// NoteProgress records that a wait has ended with what it waited for, or that a transfer
// has moved some of the program's data. It is nearly free.
func NoteProgress() {
	if !watcher.progressed.Load() {
		watcher.progressed.Store(true)
	}
}

// IgnoreWaits hides the calling goroutine's waits from the watcher. It is for one that asks
// whether PEs are Stuck: on a slow network each answer would count as its own PE's progress.
func IgnoreWaits() (undo func()) {
	id := goroutineID()
	watcher.ignored.Store(id, nil)
	return func() { watcher.ignored.Delete(id) }
}

// BeginLongWait tells the watcher that the calling goroutine is in a long wait. A wait
// is fulfilled if it ends with what it waited for.
func BeginLongWait(kind WaitKind) (end func(fulfilled bool)) {
	id := goroutineID()
	if _, ignored := watcher.ignored.Load(id); ignored {
		return func(bool) {}
	}
	onInit := id == process.initGoroutine.Load()
	dependent := kind == InCollective || kind == ForPeer && onInit
	watcher.Lock()
	defer watcher.Unlock()
	if watcher.waits.all == 0 { // what came before is old news
		watcher.progressed.Store(false)
		retractStuck()
	}
	watcher.waits.add(1, onInit, dependent)
	if !watcher.running {
		watcher.running = true
		go watch()
	}
	return func(fulfilled bool) {
		if fulfilled {
			NoteProgress()
		}
		watcher.Lock()
		defer watcher.Unlock()
		watcher.waits.add(-1, onInit, dependent)
		if dependent {
			retractStuck()
		}
		if watcher.waits.all == 0 {
			process.table.publish(Idle)
		}
	}
}

func (w *longWaits) add(n int, onInit, dependent bool) {
	w.all += n
	if onInit {
		w.onInit += n
	}
	if dependent {
		w.dependent += n
	}
	if dependent && onInit {
		w.dependentOnInit += n
	}
}

// watch is the watcher. It returns when the PE has no long wait.
func watch() {
	AddHelpers(1)
	defer AddHelpers(-1)
	tick := CheckEvery()
	lookEvery := max(process.stall/4, 10*time.Millisecond, minPause(process.pes))
	if process.stall > 0 {
		tick = min(tick, lookEvery)
	}
	var askedUntil time.Duration
	lookedAt := host.Now()
	for pause := tick; ; {
		sleptAt := host.Now()
		load := sleepAndMeasureLoad(pause)
		waits, now := currentWaits(), host.Now()
		if waits.all == 0 {
			return
		}
		cpu := host.CPUTime()
		asked := atomic.SwapUint64(&process.table.Asked, 0) != 0
		if asked {
			askedUntil = now + 2*AskEvery*CheckEvery()
		}
		mayBeStuck := now < askedUntil && waits.dependent > 0 && load < idleLoad
		if mayBeStuck || process.stall > 0 && now-lookedAt >= lookEvery {
			lookedAt = now
			publish(judge(waits, load, mayBeStuck))
		} else {
			watcher.Lock()
			retractStuck()
			watcher.Unlock()
		}
		process.table.seenAt.Store(int64(sleptAt))
		pause = max(tick, CensusPause(now, cpu))
	}
}

// sleepAndMeasureLoad returns how many cores the process used meanwhile.
func sleepAndMeasureLoad(d time.Duration) float64 {
	start, cpu := host.Now(), host.CPUTime()
	time.Sleep(d)
	return float64(host.CPUTime()-cpu) / float64(host.Now()-start)
}

// currentWaits is for the watcher, which must return if there are none.
func currentWaits() longWaits {
	watcher.Lock()
	defer watcher.Unlock()
	watcher.running = watcher.waits.all > 0
	return watcher.waits
}

// publish holds Stuck back until it has been the verdict for long enough. With no wait left, any verdict is stale.
func publish(verdict State) {
	watcher.Lock()
	defer watcher.Unlock()
	if verdict != Stuck {
		retractStuck()
	}
	if watcher.waits.all == 0 || verdict == Stuck && host.Now()-watcher.freeAt < checksToBeStuck*CheckEvery() {
		verdict = Idle
	}
	process.table.publish(verdict)
}

// retractStuck starts the count of checks again. The watcher's lock is held.
func retractStuck() {
	watcher.freeAt = host.Now()
	atomic.CompareAndSwapUint64(&process.table.State, Stuck, Idle)
}

// These bound the pause that a census causes in a PE that is not idle. Waiters have an
// allowance of their own, since without a census the load of their polls would pass for work.
const (
	mostToCount        = 2000
	mostWaitersToCount = 10_000
)

// fewRunnable goroutines may be the library's, or have just been woken by one timer.
const fewRunnable = 16

// hasBacklog reports whether more goroutines wait for a turn than long waits can explain. A census
// would wait behind them all, for seconds if each computes, and the PE would seem Idle meanwhile.
func hasBacklog(waits longWaits) bool {
	sample := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64()) > waits.all+fewRunnable
}

// judge returns the state of the PE at this instant. The load is in cores.
func judge(waits longWaits, load float64, mayBeStuck bool) State {
	progressed := watcher.progressed.Swap(false)
	tooMany := runtime.NumGoroutine() > mostToCount+min(waits.all, mostWaitersToCount)
	switch {
	case progressed || load > idleLoad && (tooMany || hasBacklog(waits)):
		return Working
	case tooMany && !mayBeStuck:
		return Idle
	}
	c := TakeCensus()
	mayRunC := c.inSystem > 0 || foreign != nil // of which a stack shows nothing
	switch {
	case c.Working > 0 || c.initPolls && waits.onInit == 0 || mayRunC && load > 0.5:
		return Working
	case !mayBeStuck || c.inSystem+c.asleep > 0 || c.initInWait && waits.dependentOnInit == 0:
		return Idle
	}
	return Stuck
}
