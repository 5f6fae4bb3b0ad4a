package park

import "sync/atomic"

// A Eventcount wakes the goroutines, in any process, that sleep until memory changes.
//
// The sleeper reads the door, arms the bell, checks its condition, and sleeps
// only if the door is unchanged. The writer writes, and if it finds the bell
// armed, disarms it, changes the door and wakes all. With a full fence between
// each side's store and load, one of them sees the other: the sleeper the new
// value, or the writer the armed bell, and then the door changes after the
// sleeper read it. The futex is the door and never the awaited value, whose
// width and contents therefore do not matter.
type Eventcount struct {
	armed, door *atomic.Uint32

	// unreliable is set where writers may skip the fence, as a put does, or not
	// ring at all, as a plain store does. Sleepers then wake on a timer too.
	unreliable bool
}

// Notify wakes the bell's sleepers, if there are any.
func (b Eventcount) Notify() {
	if b.armed.Load() != 0 {
		wake(b.armed, b.door)
	}
}

//go:noinline
func wake(armed, door *atomic.Uint32) {
	if armed.Swap(0) != 0 {
		knock(door)
	}
}

func knock(door *atomic.Uint32) {
	door.Add(1)
	futexWake(door)
}

// EventcountStorage is the shared memory of one bell whose writers always fence and ring.
type EventcountStorage struct{ armed, door atomic.Uint32 }

// Eventcount returns the gate's bell.
func (g *EventcountStorage) Eventcount() Eventcount {
	return Eventcount{armed: &g.armed, door: &g.door}
}
