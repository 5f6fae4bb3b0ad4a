package park

import (
	"sync/atomic"
	"unsafe"
)

// EventcountTable is the shared memory of the bells for one PE's symmetric objects. They
// are armed apart, so that writes to one object do not wake sleepers on another,
// and share a door, so that all the PE's sleepers need just one thread.
type EventcountTable struct {
	armed [63]atomic.Uint32
	door  atomic.Uint32
}

// EventcountRow is one object's bell on every PE.
type EventcountRow struct{ armed, door *atomic.Uint32 } // PE 0's

// NewEventcountRow returns the bells of the n-th object. Objects use a panel's bells in turn.
func NewEventcountRow(panels []EventcountTable, n int) EventcountRow {
	first := &panels[0]
	return EventcountRow{&first.armed[n%len(first.armed)], &first.door}
}

// Eventcount returns the bell on a PE, whose number the caller has checked.
func (r *EventcountRow) Eventcount(pe int) Eventcount {
	return Eventcount{armed: onPanel(r.armed, pe), door: onPanel(r.door, pe), unreliable: true}
}

// Notify is r.Eventcount(pe).Notify(), pared down for the path of every put.
func (r *EventcountRow) Notify(pe int) {
	if onPanel(r.armed, pe).Load() != 0 {
		r.ring(pe)
	}
}

//go:noinline
func (r *EventcountRow) ring(pe int) { r.Eventcount(pe).Notify() }

func onPanel(word *atomic.Uint32, pe int) *atomic.Uint32 {
	return (*atomic.Uint32)(unsafe.Add(unsafe.Pointer(word), pe*int(unsafe.Sizeof(EventcountTable{}))))
}
