package diag

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
)

// ListedWaits is how many of a PE's long waits a report can show.
const ListedWaits = 4

// WaitTable lists the long waits of one PE, and holds the state that its watcher publishes.
type WaitTable struct {
	State    State
	Asked    uint64       // set by a PE that wants to know whether this one is Stuck
	workedAt atomic.Int64 // when it was last Working, by host.Now
	seenAt   atomic.Int64 // when it recorded a wait, or its watcher began a sleep that a long wait outlasted
	_        [96]byte
	records  [ListedWaits]WaitRecord
}

// WaitRecord is one wait. Readers take no lock: at worst a report shows a garbled
// line for a wait that was just ending.
type WaitRecord struct {
	since atomic.Int64 // by host.Now; or one of the constants below
	what  [184]byte
	site  [64]byte
}

const (
	vacant  = 0
	claimed = -1 // and still being written
)

// RecordWait lists a wait of the calling goroutine, or returns nil if the table is full.
func RecordWait(since time.Duration, describe func() string) *WaitRecord {
	for i := range process.table.records {
		r := &process.table.records[i]
		won := r.since.CompareAndSwap(vacant, claimed)
		if won {
			SetSite(r.site[:], Here().String())
			r.Update(describe())
			r.since.Store(int64(since))
			process.table.seenAt.Store(int64(host.Now()))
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
	if atomic.LoadUint64(&t.State) == Working {
		return 0
	}
	for i := range t.records {
		if since := t.records[i].since.Load(); since > 0 {
			longest = max(longest, host.Now()-time.Duration(max(since, t.workedAt.Load())))
		}
	}
	return longest
}

// SeenAt returns when the PE was last known to run. If it has been woken since, it may still list the wait.
func (t *WaitTable) SeenAt() time.Duration { return time.Duration(t.seenAt.Load()) }

// publish stores workedAt first, so that a reader who sees the PE stop Working also sees when.
func (t *WaitTable) publish(s State) {
	if atomic.LoadUint64(&t.State) == Working {
		t.workedAt.Store(int64(host.Now()))
	}
	atomic.StoreUint64(&t.State, s)
}
