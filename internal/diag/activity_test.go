package diag

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// worksNow asks from a goroutine of the library's own, which a census leaves out.
func worksNow(waits int, load float64) bool {
	answer := make(chan bool)
	go func() {
		time.Sleep(time.Millisecond) // as the watcher does between looks
		answer <- works(waits, true, load)
	}()
	return <-answer
}

func TestCallsOfTheCollectorAreWork(t *testing.T) {
	// Not 0: NumGoroutine counts dead goroutines while their stacks are freed, and then the load decides.
	const load = 0.3
	for name, call := range map[string]func(){
		"GC":           runtime.GC,
		"ReadMemStats": func() { runtime.ReadMemStats(new(runtime.MemStats)) },
	} {
		t.Run(name, func(t *testing.T) {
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
			for look := range 20 {
				if !worksNow(0, load) {
					t.Errorf("look %d found no work", look)
				}
			}
			done.Store(true)
			<-running
		})
	}
}

func TestPollsOfManyWaitersAreNoWork(t *testing.T) {
	const goroutines, load = 2 * mostToCount, 0.5
	end := make(chan struct{})
	var waiters sync.WaitGroup
	defer waiters.Wait()
	defer close(end)
	for range goroutines {
		waiters.Add(1)
		go func() { // not waiters.Go: as the library's, these are left out even before they block
			defer waiters.Done()
			<-end
		}()
	}
	if worksNow(goroutines, load) {
		t.Error("a PE whose goroutines all wait counts as working")
	}
	if !worksNow(1, load) {
		t.Error("a loaded PE with too many goroutines to count does not count as working")
	}
}
