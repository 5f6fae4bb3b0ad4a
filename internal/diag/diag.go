// Package diag records what a PE is doing, and formats the reports that are made
// from it: stalls, mismatched collectives, traces and profiles. The records lie in
// shared memory, where other processes can read them even if the PE is killed.
package diag

import "sync/atomic"

// process is where this process records. Until Attach, nobody reads the records.
var process = struct {
	waits         *WaitTable
	progress      *Progress
	traffic       []atomic.Int64 // bytes of one-sided calls by target PE; nil without a journal
	initGoroutine atomic.Uint64  // see Progress
	observers     atomic.Pointer[[]func(Event)]
}{waits: new(WaitTable), progress: new(Progress)}

// Attach moves this PE's records into the job's shared memory. It is called once.
func Attach(waits *WaitTable, progress *Progress) { process.waits, process.progress = waits, progress }
