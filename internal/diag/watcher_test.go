package diag

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// asWatcher runs f on a goroutine of the library's own, which a census leaves out.
func asWatcher(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

func TestCallsOfTheCollectorAreWork(t *testing.T) {
	// Not 0: NumGoroutine counts dead goroutines while their stacks are freed, and then the load decides.
	const load = 0.3
	for name, call := range map[string]func(){
		"GC":           runtime.GC,
		"ReadMemStats": func() { runtime.ReadMemStats(new(runtime.MemStats)) },
	} {
		t.Run(name, func(t *testing.T) {
			call() // the first collection waits on a channel for its workers
			var done atomic.Bool
			running := make(chan bool, 1)
			time.AfterFunc(0, func() { // a go statement here would make it the library's
				running <- true
				for !done.Load() {
					call()
				}
				running <- false
			})
			<-running
			asWatcher(func() {
				for look := range 20 {
					time.Sleep(time.Millisecond) // so that the looks meet different phases of the call
					if judge(longWaits{onInit: 1}, load, false) != Working {
						t.Errorf("look %d found no work", look)
					}
				}
			})
			done.Store(true)
			<-running
		})
	}
}

func TestLoadDecidesOnlyWithTooManyGoroutinesToCount(t *testing.T) {
	const load = 0.5
	for _, test := range []struct {
		goroutines, waits int
		want              bool
	}{
		{2 * mostToCount, 2 * mostToCount, false},
		{2 * mostToCount, 1, true},
		{2 * mostWaitersToCount, 2 * mostWaitersToCount, true},
	} {
		runtime.GC() // frees the stacks of dead goroutines now, since NumGoroutine counts them meanwhile
		end := make(chan struct{})
		var idle sync.WaitGroup
		for range test.goroutines {
			idle.Add(1)
			go func() { // not idle.Go: as the library's, these are left out even before they block
				defer idle.Done()
				<-end
			}()
		}
		asWatcher(func() {
			// The test's own goroutines count as working until they have blocked.
			for start := time.Now(); TakeCensus().Working > 0 && time.Since(start) < 10*time.Second; {
				runtime.Gosched()
			}
			if got := judge(longWaits{all: test.waits, onInit: 1}, load, false) == Working; got != test.want {
				t.Errorf("with %d idle goroutines, %d of them waiters: works = %v, want %v",
					test.goroutines, test.waits, got, test.want)
			}
		})
		close(end)
		idle.Wait()
	}
}

func TestWaitForAFileLockIsNoWork(t *testing.T) {
	const head = "goroutine 7 [semacquire]:\n"
	if !stackTrace(head + "runtime.GC()").runs() {
		t.Error("a wait for the collector does not count as running")
	}
	if stackTrace(head + "internal/poll.(*fdMutex).rwlock()").runs() {
		t.Error("a wait for a file's lock counts as running")
	}
}

func TestABacklogIsWorkAtOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const goroutines = 200
	var judged atomic.Bool
	var all sync.WaitGroup
	for range goroutines {
		all.Add(1)
		go func() { // as the library's, a census leaves it out
			defer all.Done()
			for !judged.Load() {
			}
		}()
	}
	var verdict State
	asWatcher(func() { verdict = judge(longWaits{all: 1, onInit: 1}, 1, false) })
	judged.Store(true)
	all.Wait()
	if verdict != Working {
		t.Errorf("the verdict is %d", verdict)
	}
}

func TestOnlyAFulfilledWaitOfTheProgramIsProgress(t *testing.T) {
	progresses := func(fulfilled bool) bool {
		watcher.progressed.Store(false)
		BeginLongWait(ForAnything)(fulfilled)
		return watcher.progressed.Swap(false)
	}
	undo := IgnoreWaits()
	ignored := progresses(true)
	undo()
	if cancelled, fulfilled := progresses(false), progresses(true); ignored || cancelled || !fulfilled {
		t.Errorf("progress by an ignored wait: %t, a cancelled one: %t, a fulfilled one: %t", ignored, cancelled, fulfilled)
	}
}
