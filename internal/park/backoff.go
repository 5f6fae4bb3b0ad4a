package park

import (
	"sync/atomic"
	"time"
)

// YieldBackoff is what a job's PEs have learnt about yielding. Among PEs that all
// wait, a yield is the cheapest way to change places. Beside a process that
// computes, it gives away a whole time slice, where a sleeper would be woken at
// once. PEs share the lesson so that only one pays for it.
type YieldBackoff struct {
	badUntil atomic.Int64 // on the job's clock
	spell    atomic.Int64 // how long the last ban lasted
}

const (
	shortestBan   = time.Millisecond
	longestBan    = 250 * time.Millisecond
	relapseWithin = 10 * time.Millisecond
)

func (w *YieldBackoff) yieldingPays(now time.Duration) bool { return int64(now) >= w.badUntil.Load() }

// noteYield bans yielding after a slow one. A lone slow yield is noise and costs
// little; one that follows hard on the last ban makes the next much longer.
func (w *YieldBackoff) noteYield(now, took time.Duration) {
	if took < yieldFor() {
		return
	}
	lastBanEnded := time.Duration(w.badUntil.Load())
	began := now - took
	if began < lastBanEnded {
		return // another PE has reported the same delay
	}
	ban := shortestBan
	if began-lastBanEnded < relapseWithin {
		ban = min(4*max(time.Duration(w.spell.Load()), shortestBan), longestBan)
	}
	w.spell.Store(int64(ban))
	w.badUntil.Store(int64(now + ban))
}
