package park

import (
	"sync/atomic"
	"unsafe"
)

// EventcountTable holds the eventcounts of one PE's symmetric objects. Each has its own
// hasWaiters, so that writes to one object do not wake waiters on another. They share
// a futex word, so that all the PE's waiters need just one thread.
type EventcountTable struct {
	hasWaiters [63]atomic.Uint32
	futex      atomic.Uint32
}

// EventcountRow is one object's eventcount on every PE.
type EventcountRow struct {
	hasWaiters, futex *atomic.Uint32 // PE 0's
	shared            *Eventcount    // or nil: see Share
}

// NewEventcountRow returns the row of the n-th object. Objects take rows round-robin.
func NewEventcountRow(tables []EventcountTable, n int) EventcountRow {
	first := &tables[0]
	return EventcountRow{hasWaiters: &first.hasWaiters[n%len(first.hasWaiters)], futex: &first.futex}
}

// Share gives all PEs the eventcount of PE 0. Each node has its own copy of the tables,
// so that makes one eventcount for a node. Notify then reads private words that are
// always set, and takes its slow path: a test or a stride there would slow every put.
func (r *EventcountRow) Share(alwaysSet []EventcountTable) {
	shared := r.Eventcount(0)
	r.shared, r.hasWaiters = &shared, &alwaysSet[0].hasWaiters[0]
}

// AlwaysSet returns the private tables that Share needs, which any number of rows may use.
func AlwaysSet(pes int) []EventcountTable {
	tables := make([]EventcountTable, pes)
	for pe := range tables {
		tables[pe].hasWaiters[0].Store(1)
	}
	return tables
}

// Eventcount returns the eventcount on a PE, whose number the caller has checked.
func (r *EventcountRow) Eventcount(pe int) Eventcount {
	if r.shared != nil {
		return *r.shared
	}
	return Eventcount{hasWaiters: onPE(r.hasWaiters, pe), futex: onPE(r.futex, pe), lossy: true}
}

// Notify is r.Eventcount(pe).Notify(), pared down for the path of every put.
func (r *EventcountRow) Notify(pe int) {
	if onPE(r.hasWaiters, pe).Load() != 0 {
		r.notifySlow(pe)
	}
}

//go:noinline
func (r *EventcountRow) notifySlow(pe int) { r.Eventcount(pe).Notify() }

func onPE(word *atomic.Uint32, pe int) *atomic.Uint32 {
	return (*atomic.Uint32)(unsafe.Add(unsafe.Pointer(word), pe*int(unsafe.Sizeof(EventcountTable{}))))
}
