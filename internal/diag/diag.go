// Package diag records what a PE waits for and whether it has other work, and formats
// the reports of stalls and mismatched collectives from that. The records lie in shared
// memory, where other processes can read them.
package diag

import (
	"sync/atomic"
	"time"
)

// process is where this process records. Until Attach, nobody reads the records.
var process = struct {
	rank          atomic.Int32 // the control plane's goroutines may read it during Attach
	pes           int
	stall         time.Duration // after which a blocked job is reported, or 0
	table         *WaitTable
	initGoroutine atomic.Uint64
}{table: new(WaitTable)}

// Attach moves this PE's records into the job's shared memory. It is called once.
func Attach(rank, pes int, stall time.Duration, table *WaitTable) {
	process.rank.Store(int32(rank))
	process.pes, process.stall, process.table = pes, stall, table
}

// Rank returns this PE's number.
func Rank() int { return int(process.rank.Load()) }

// MarkInitGoroutine notes that the calling goroutine is the one that called Init.
func MarkInitGoroutine() { process.initGoroutine.Store(goroutineID()) }

// OnInitGoroutine reports whether the caller is that goroutine. It takes microseconds.
func OnInitGoroutine() bool { return goroutineID() == process.initGoroutine.Load() }
