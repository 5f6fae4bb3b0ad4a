// Package diag records, in shared memory, what each PE is blocked on, and turns
// the records into the table of the stall and mismatch reports.
package diag

import (
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
)

// WaitTable lists the long waits of one PE. Waits beyond its size go unlisted.
type WaitTable [4]WaitRecord

// WaitRecord is one wait. Readers take no lock: at worst a report shows a garbled
// line for a wait that was just ending.
type WaitRecord struct {
	since atomic.Int64 // on the job's clock; or vacant, or drafting
	what  [184]byte
	site  [64]byte
}

const (
	vacant   = 0
	drafting = -1
)

// OwnWaits is this PE's board. Until the PE joins a job, nobody reads it.
var OwnWaits = new(WaitTable)

// RecordWait lists a wait of the calling goroutine, or returns nil if the board is full.
func RecordWait(since time.Duration, describe func() string) *WaitRecord {
	for i := range OwnWaits {
		if n := &OwnWaits[i]; n.since.CompareAndSwap(vacant, drafting) {
			mem.SetText(n.site[:], Here().String())
			n.Update(describe())
			n.since.Store(int64(since))
			return n
		}
	}
	return nil
}

// Update rewrites the description.
func (n *WaitRecord) Update(what string) { mem.SetText(n.what[:], what) }

// Remove takes the notice down. It does nothing on nil.
func (n *WaitRecord) Remove() {
	if n != nil {
		n.since.Store(vacant)
	}
}

// Blocked returns for how long the PE's oldest listed wait has lasted, or 0.
func (b *WaitTable) Blocked() (longest time.Duration) {
	for i := range b {
		if since := b[i].since.Load(); since > 0 {
			longest = max(longest, host.Now()-time.Duration(since))
		}
	}
	return longest
}
