package diag

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/mem"
)

// WaitSnapshot is a copy of a wait table, to show on another host.
type WaitSnapshot struct {
	State            State
	WorkedAt, SeenAt int64
	Waits            [ListedWaits]struct { // a vacant one is zero
		Since      int64
		What, Site string
	}
}

// Snapshot copies the table.
func (t *WaitTable) Snapshot() (s WaitSnapshot) {
	s.SeenAt = t.seenAt.Load() // first, since it vouches for the rest
	s.State = atomic.LoadUint64(&t.State)
	s.WorkedAt = t.workedAt.Load()
	for i := range t.records {
		r, w := &t.records[i], &s.Waits[i]
		if since := r.since.Load(); since > 0 {
			w.Since, w.What, w.Site = since, mem.Text(r.what[:]), mem.Text(r.site[:])
		}
	}
	return s
}

// Restore overwrites the table of a PE on another host. A record that has not changed
// gets the same bytes again, so its readers are not disturbed.
func (t *WaitTable) Restore(s WaitSnapshot) {
	defer t.seenAt.Store(s.SeenAt) // last, since it vouches for the rest
	t.workedAt.Store(s.WorkedAt)
	atomic.StoreUint64(&t.State, s.State)
	for i, w := range s.Waits {
		r := &t.records[i]
		if w.Since > 0 {
			mem.SetText(r.site[:], w.Site)
			mem.SetText(r.what[:], w.What)
		}
		r.since.Store(w.Since)
	}
}
