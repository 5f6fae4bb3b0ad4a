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
type EventcountRow struct{ hasWaiters, futex *atomic.Uint32 } // PE 0's

// NewEventcountRow returns the row of the n-th object. Objects take rows round-robin.
func NewEventcountRow(tables []EventcountTable, n int) EventcountRow {
	first := &tables[0]
	return EventcountRow{&first.hasWaiters[n%len(first.hasWaiters)], &first.futex}
}

// Eventcount returns the eventcount on a PE, whose number the caller has checked.
func (r *EventcountRow) Eventcount(pe int) Eventcount {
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
