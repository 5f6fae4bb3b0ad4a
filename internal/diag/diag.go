// Package diag records what a PE is doing, and formats the reports that are made
// from it: stalls, mismatched collectives, traces and profiles. The records lie in
// shared memory, where other processes can read them even if the PE is killed.
package diag

import (
	"sync/atomic"
	"time"
)

// process is where this process records. Until Attach, nobody reads the records.
var process = struct {
	rank, pes     int
	stall         time.Duration // after which a blocked job is reported, or 0
	waits         *WaitTable
	progress      *Progress
	traffic       []atomic.Int64 // bytes of one-sided calls by target PE; nil without a journal
	initGoroutine atomic.Uint64  // see Progress
	observers     atomic.Pointer[observers]
}{waits: new(WaitTable), progress: new(Progress)}

// Attach moves this PE's records into the job's shared memory. It is called once.
func Attach(rank, pes int, stall time.Duration, waits *WaitTable, progress *Progress) {
	process.rank, process.pes, process.stall, process.waits, process.progress = rank, pes, stall, waits, progress
}

// Rank returns this PE's number.
func Rank() int { return process.rank }
