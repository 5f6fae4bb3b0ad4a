package diag

import "github.com/goshmem/goshmem/internal/mem"

// WaitSnapshot is a copy of a wait table, to show on another host. A vacant record is zero.
type WaitSnapshot [len(WaitTable{})]struct {
	Since      int64
	What, Site string
}

// Snapshot copies the table.
func (t *WaitTable) Snapshot() (s WaitSnapshot) {
	for i := range t {
		if since := t[i].since.Load(); since > 0 {
			s[i].Since, s[i].What, s[i].Site = since, mem.Text(t[i].what[:]), mem.Text(t[i].site[:])
		}
	}
	return s
}

// Restore overwrites the table of a PE on another host. A record that has not changed
// gets the same bytes again, so its readers are not disturbed.
func (t *WaitTable) Restore(s WaitSnapshot) {
	for i, w := range s {
		if w.Since > 0 {
			mem.SetText(t[i].site[:], w.Site)
			t[i].Update(w.What)
		}
		t[i].since.Store(w.Since)
	}
}
