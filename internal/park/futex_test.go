package park_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/testkit"
)

func onDeepStack(frames int, f func()) {
	if frames == 0 {
		f()
		return
	}
	onDeepStack(frames-1, f)
}

// Go cannot take a sleeper's P while the collector scans its stack, and a deep stack
// makes that last. ReadMemStats stops the world meanwhile, in about one collection of eight.
func TestSleeperDoesNotKeepTheWorldStopped(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	defer testkit.Watchdog("the world stayed stopped")()
	event := new(park.EventcountStorage).Eventcount()
	var done atomic.Bool
	var both sync.WaitGroup
	both.Go(func() {
		onDeepStack(50000, func() {
			if err := park.Park(context.Background(), event, done.Load); err != nil {
				t.Error(err)
			}
		})
	})
	both.Go(func() {
		for !done.Load() {
			event.Notify() // the last stop took the sleeper's P, and now it sleeps on another
			for start := time.Now(); time.Since(start) < 50*time.Microsecond; {
			}
			runtime.ReadMemStats(new(runtime.MemStats))
		}
	})
	for range 40 {
		runtime.GC()
	}
	done.Store(true)
	event.Notify()
	both.Wait()
}
