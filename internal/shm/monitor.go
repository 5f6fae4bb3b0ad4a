package shm

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
)

// Table returns a report of what some PEs, nil for all, are waiting for.
func (a *Area) Table(pes []int) string {
	table, _ := a.TableAndAllWait(pes)
	return table
}

// TableAndAllWait is Table, and also reports whether the table shows a wait for each PE.
func (a *Area) TableAndAllWait(pes []int) (table string, allWait bool) {
	a.Refresh()
	allWait = true
	table = diag.WaitReport(a.Waits, a.orAll(pes), func(pe int) string {
		allWait = false
		switch {
		case !a.Joined(pe):
			return "not yet in Init"
		case !a.members[pe].started.Load():
			return "Init"
		case !a.Active(pe):
			return "finalized"
		default:
			return "running"
		}
	})
	return table, allWait
}

// SetTimes publishes the stall and grace times, for the monitor and the supervisor.
func (a *Area) SetTimes(s config.Settings) {
	a.Stall.Store(int64(s.Stall))
	a.Grace.Store(int64(s.Grace))
}

// Monitor reports a stall, once, when every PE has been blocked for the time in
// Stall, and reports at each signal. It returns when stop is closed.
func (a *Area) Monitor(signals <-chan os.Signal, stop <-chan struct{}, say func(string)) {
	for reported := false; ; {
		var tick <-chan time.Time
		if after := time.Duration(a.Stall.Load()); after > 0 {
			tick = time.After(min(max(after/8, 10*time.Millisecond), 500*time.Millisecond))
		}
		select {
		case <-stop:
			return
		case <-signals:
			say("the PEs are here:\n" + a.Table(nil))
		case <-tick:
			after := diag.StallTime(time.Duration(a.Stall.Load()), a.PEs) // PE 0 may have joined meanwhile
			stalled := after > 0 && a.AllBlocked(nil, after)
			if stalled && !reported {
				say(fmt.Sprintf("stall: every PE has been blocked for %v, and still waits:\n%s", after, a.Table(nil)))
			}
			reported = stalled
		}
	}
}

// AllBlocked reports whether some PEs, nil for all, have each been blocked so long.
func (a *Area) AllBlocked(pes []int, atLeast time.Duration) bool {
	a.Refresh()
	return !slices.ContainsFunc(a.orAll(pes), func(pe int) bool { return a.Waits[pe].Blocked() < atLeast })
}

func (a *Area) orAll(pes []int) []int {
	if pes == nil {
		for pe := range a.PEs {
			pes = append(pes, pe)
		}
	}
	return pes
}
