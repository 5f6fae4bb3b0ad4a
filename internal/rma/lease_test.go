package rma

import (
	"runtime"
	"sync"
	"testing"
	"time"
)

// A lease of an hour that is not ended hangs these tests.
func TestALeaseEnds(t *testing.T) {
	e := New(0, []int32{0, 1}, sink{}, nil)
	if e.lease.alarm = newAlarm(); e.lease.alarm == nil {
		t.Skip("this system has no alarm")
	}
	during := func(act func()) {
		var sleeper sync.WaitGroup
		e.Poll()
		sleeper.Go(func() { e.lease.sleepOut(time.Hour, &e.unattended) })
		act()
		sleeper.Wait()
		if e.lease.runs.Load() {
			t.Error("a lease that has ended still runs")
		}
	}
	t.Run("when a waiter parks, however early", func(*testing.T) {
		for turns := range 200 {
			during(func() {
				for range turns {
					runtime.Gosched()
				}
				e.StopPolling()
			})
		}
	})
	t.Run("when the program turns to computing", func(*testing.T) {
		during(func() {
			for !e.lease.runs.Load() {
				runtime.Gosched()
			}
			e.KeepPolling()
		})
	})
}
