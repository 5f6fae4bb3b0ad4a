package diag

import (
	"cmp"
	"math"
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
	since atomic.Int64 // by host.Now; or one of the constants below
	what  [184]byte
	site  [64]byte
}

const (
	vacant  = 0
	claimed = -1            // and still being written
	busy    = math.MaxInt64 // the PE gets on with other work meanwhile: see watchActivity
)

// RecordWait lists a wait of the calling goroutine, or returns nil if the table is full.
func RecordWait(since time.Duration, describe func() string) *WaitRecord {
	for i := range process.waits {
		r := &process.waits[i]
		won := r.since.CompareAndSwap(vacant, claimed)
		if won {
			setSite(r.site[:], Here().String())
			r.Update(describe())
			r.since.Store(int64(since))
			return r
		}
	}
	return nil
}

// Update rewrites the description.
func (r *WaitRecord) Update(what string) {
	if foreign != nil {
		what = cmp.Or(foreign.Describe(), what)
	}
	mem.SetText(r.what[:], what)
}

// Remove frees the record. It does nothing on nil.
func (r *WaitRecord) Remove() {
	if r != nil {
		r.since.Store(vacant)
	}
}

// Blocked returns for how long the PE has done nothing but wait, or 0.
func (t *WaitTable) Blocked() (longest time.Duration) {
	for i := range t {
		if since := t[i].since.Load(); since > 0 {
			longest = max(longest, host.Now()-time.Duration(since))
		}
	}
	return longest
}
