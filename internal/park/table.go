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
	stride            int            // from one PE's to the next
}

// NewEventcountRow returns the row of the n-th object. Objects take rows round-robin.
func NewEventcountRow(tables []EventcountTable, n int) EventcountRow {
	first := &tables[0]
	return EventcountRow{&first.hasWaiters[n%len(first.hasWaiters)], &first.futex, int(unsafe.Sizeof(*first))}
}

// Share gives all PEs the eventcount of PE 0. Each node has its own copy of the
// tables, so that makes one eventcount for a node.
func (r *EventcountRow) Share() { r.stride = 0 }

// Eventcount returns the eventcount on a PE, whose number the caller has checked.
func (r *EventcountRow) Eventcount(pe int) Eventcount {
	return Eventcount{hasWaiters: further(r.hasWaiters, pe*r.stride), futex: further(r.futex, pe*r.stride), lossy: true}
}

// Notify is r.Eventcount(pe).Notify(), pared down for the path of every put.
func (r *EventcountRow) Notify(pe int) {
	if further(r.hasWaiters, pe*r.stride).Load() != 0 {
		r.notifySlow(pe)
	}
}

//go:noinline
func (r *EventcountRow) notifySlow(pe int) { r.Eventcount(pe).Notify() }

func further(word *atomic.Uint32, bytes int) *atomic.Uint32 {
	return (*atomic.Uint32)(unsafe.Add(unsafe.Pointer(word), bytes))
}
