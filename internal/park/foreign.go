package park

import (
	"runtime"
	"sync/atomic"
)

// This file serves the C library, which spins and looks for waiters by itself.

var foreignThreads bool

// UseForeignThreads says that waits run on threads that C has made. It is called before Init.
func UseForeignThreads() { foreignThreads = true }

// gosched lets other goroutines run. On a foreign thread that would mean handing the P to
// another thread and back, which takes 3 µs, so such a program keeps Ps to spare instead.
func gosched() {
	if !foreignThreads {
		runtime.Gosched()
	}
}

// SpinPolls returns how often Spin would now poll.
func SpinPolls() int {
	if maySpin() {
		return spinPolls
	}
	return 1
}

// HasWaiters returns the word that tells a writer whether Notify has anything to do.
func (e Eventcount) HasWaiters() *atomic.Uint32 { return e.hasWaiters }
