package shm

import "github.com/goshmem/goshmem/internal/diag"

// Snapshot is what other hosts know of a PE.
type Snapshot struct {
	Rank          int
	Joins, Leaves uint32
	Started       bool
	Finalizes     int64
	Pulse         uint64
	Waits         diag.WaitSnapshot
	Stall, Grace  int64 // as on its host; PE 0's hold for all
}

// Snapshots returns those of some PEs, nil for all.
func (a *Area) Snapshots(pes []int) (all []Snapshot) {
	for _, pe := range a.OrAll(pes) {
		m := &a.members[pe]
		all = append(all, Snapshot{
			pe, m.joins.Load(), m.leaves.Load(), m.started.Load(), m.finalizes.Load(), m.pulse.Load(),
			a.Waits[pe].Snapshot(), a.Stall.Load(), a.Grace.Load(),
		})
	}
	return all
}

// Restore records the snapshots of PEs on other hosts, and skips the rest.
func (a *Area) Restore(snapshots []Snapshot) {
	for _, s := range snapshots {
		if a.hostOf[s.Rank] == a.host {
			continue
		}
		m := &a.members[s.Rank]
		m.joins.Store(s.Joins)
		m.leaves.Store(s.Leaves)
		m.started.Store(s.Started)
		m.finalizes.Store(s.Finalizes)
		m.pulse.Store(s.Pulse)
		a.Waits[s.Rank].Restore(s.Waits)
		if s.Rank == 0 && s.Joins > 0 {
			a.Stall.Store(s.Stall)
			a.Grace.Store(s.Grace)
		}
	}
}
