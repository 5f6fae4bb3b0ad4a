package park

import (
	"sync/atomic"
	"unsafe"
)

// Panel is the shared memory of the bells for one PE's symmetric objects. They
// are armed apart, so that writes to one object do not wake sleepers on another,
// and share a door, so that all the PE's sleepers need just one thread.
type Panel struct {
	armed [63]atomic.Uint32
	door  atomic.Uint32
}

// Row is one object's bell on every PE.
type Row struct{ armed, door *atomic.Uint32 } // PE 0's

// NewRow returns the bells of the n-th object. Objects use a panel's bells in turn.
func NewRow(panels []Panel, n int) Row {
	first := &panels[0]
	return Row{&first.armed[n%len(first.armed)], &first.door}
}

// Bell returns the bell on a PE, whose number the caller has checked.
func (r *Row) Bell(pe int) Bell {
	return Bell{armed: onPanel(r.armed, pe), door: onPanel(r.door, pe), unreliable: true}
}

// Ring is r.Bell(pe).Ring(), pared down for the path of every put.
func (r *Row) Ring(pe int) {
	if onPanel(r.armed, pe).Load() != 0 {
		r.ring(pe)
	}
}

//go:noinline
func (r *Row) ring(pe int) { r.Bell(pe).Ring() }

func onPanel(word *atomic.Uint32, pe int) *atomic.Uint32 {
	return (*atomic.Uint32)(unsafe.Add(unsafe.Pointer(word), pe*int(unsafe.Sizeof(Panel{}))))
}
