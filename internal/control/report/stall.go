// Package report tells the user about a whole job: where its PEs are, that they have stalled,
// where their time went, and why the job ended.
package report

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/shm"
)

// Table returns a report of what some PEs, nil for all, were waiting for at the last Refresh.
// It also reports whether it shows a wait for each.
func Table(a *shm.Area, pes []int) (table string, allWait bool) {
	allWait = true
	table = diag.WaitReport(a.Waits, a.OrAll(pes), func(pe int) string {
		allWait = false
		switch {
		case !a.Joined(pe):
			return "not yet in Init"
		case !a.Started(pe):
			return "Init"
		case !a.Active(pe):
			return "finalized"
		default:
			return "running"
		}
	})
	return table, allWait
}

// Where returns the table of all PEs as they are now.
func Where(a *shm.Area) string {
	a.Refresh()
	table, _ := Table(a, nil)
	return table
}

// AllBlocked reports whether some PEs, nil for all, had each been blocked so long at the last Refresh, and
// seen to run since a time of host.Now. One that has not run since may still list a wait that has ended.
func AllBlocked(a *shm.Area, pes []int, atLeast, seenSince time.Duration) bool {
	return !slices.ContainsFunc(a.OrAll(pes), func(pe int) bool {
		return a.Waits[pe].SeenAt() < seenSince || a.Waits[pe].Blocked() < atLeast
	})
}

// isConfirmed reports whether all PEs have been blocked so long at a time when all could run.
// A PE that is stopped is taken at its word in the end.
func isConfirmed(a *shm.Area, blockedFor time.Duration) bool {
	const mostUnseen = 5 * time.Second
	var unseen time.Duration
	for pe := range a.Waits {
		unseen = max(unseen, host.Now()-a.Waits[pe].SeenAt())
	}
	return AllBlocked(a, nil, blockedFor+min(unseen, mostUnseen), 0)
}

// Monitor reports a stall, once, when every PE has been blocked for the area's Stall
// time, and reports at each signal. It returns when stop is closed.
//
// A gap in what it sees means that the job was suspended or a host was silent, so waits that span it
// prove nothing. After a cut, TCP's back-off may keep the data still for as long again.
func Monitor(a *shm.Area, signals <-chan os.Signal, stop <-chan struct{}, say func(string)) {
	const minGap, maxBackOff = 2 * time.Second, time.Minute
	var settled time.Time
	for seen, reported := time.Now(), false; ; {
		var tick <-chan time.Time
		if after := time.Duration(a.Stall.Load()); after > 0 {
			tick = time.After(min(max(after/8, 10*time.Millisecond), 500*time.Millisecond))
		}
		select {
		case <-stop:
			return
		case <-signals:
			say("the PEs are here:\n" + Where(a))
		case <-tick:
			if a.Refresh() != shm.AllAnswered {
				continue
			}
			if gap := time.Since(seen); gap > minGap {
				settled = time.Now().Add(min(gap, maxBackOff))
			}
			after := diag.StallTime(time.Duration(a.Stall.Load()), a.PEs) // PE 0 may have joined meanwhile
			stalled := after > 0 && AllBlocked(a, nil, after, 0)
			if !stalled {
				reported = false
			} else if !reported && time.Since(settled) >= after && isConfirmed(a, after) {
				table, _ := Table(a, nil)
				say(fmt.Sprintf("stall: every PE has been blocked for %v, and still waits:\n%s", after, table))
				reported = true
			}
			seen = time.Now()
		}
	}
}
