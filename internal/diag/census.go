package diag

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

// CensusPause returns how long to pause after a census that began at these readings of host.Now and host.CPUTime.
// A census stops every goroutine, of which there may be millions, so the pause is many times as long.
func CensusPause(began, cpu time.Duration) time.Duration {
	const share = 20
	return share * min(host.Now()-began, host.CPUTime()-cpu) // not for time spent stopped
}

// Census counts the program's goroutines by what they do.
type Census struct {
	All     int
	InCalls int // of this library, that block
	Working int

	inSystem   int  // in a system call or in C
	asleep     int  // or awaiting input, or in a state that we do not know
	initInWait bool // the Init goroutine is in one of the library's waits
	initPolls  bool // and there it polls or is parked, so that a long wait would be counted
}

// TakeCensus counts the Init goroutine as working unless it is blocked. Another works
// only if it runs: one that sleeps or awaits input may do so for ever in a hung job.
func TakeCensus() (c Census) {
	runtime.Gosched() // lets goroutines that the same timer woke go back to sleep
	initHead := fmt.Sprintf("goroutine %d ", process.initGoroutine.Load())
	for text := range strings.SplitSeq(allStacks(), "\n\n") {
		trace, isInit := stackTrace(text), strings.HasPrefix(text, initHead)
		if !isInit && (trace.isService() || trace.servesMessages()) {
			continue
		}
		c.All++
		switch {
		case trace.isInWait() || trace.has(Module+"/pgas.(*Lock).Lock"):
			c.InCalls++
			if isInit {
				c.initInWait, c.initPolls = trace.isInWait(), trace.has(Module+"/internal/park.")
			}
		case trace.runs() || isInit && !trace.isBlocked():
			c.Working++
		case trace.isIn("syscall"):
			c.inSystem++
		case !trace.isBlocked():
			c.asleep++
		}
	}
	return c
}

func allStacks() string {
	for size := 64<<10 + runtime.NumGoroutine()<<10; ; size *= 2 {
		buf := make([]byte, size)
		if n := runtime.Stack(buf, true); n < size {
			return string(buf[:n])
		}
	}
}

// stackTrace is what runtime.Stack prints for one goroutine, which is the only way to
// learn its state. It starts like "goroutine 7 [chan receive, 2 minutes]:".
type stackTrace string

func (t stackTrace) has(text string) bool { return strings.Contains(string(t), text) }

func (t stackTrace) isInWait() bool {
	return t.has(Module+"/internal/park.") || t.has(Module+"/pgas/internal/p2p.") || t.has(Module+"/internal/rma.(*Endpoint).await")
}

// isService reports whether the goroutine is a permanent one of the library or of os/signal,
// or that of the timer for huge pages.
func (t stackTrace) isService() bool {
	return t.has("created by "+Module+"/internal/") || t.has("created by os/signal.") || t.has(Module+"/internal/shm.(*Collapser).")
}

// servesMessages reports whether the goroutine is one of package p2p's own, or a service's listener.
func (t stackTrace) servesMessages() bool {
	const p2p = Module + "/pgas/internal/p2p."
	return t.has("created by "+p2p) || t.has(p2p+"(*endpoint).handleOverflows") || t.has(p2p+"Listen(")
}

// runs reports whether only the scheduler or the collector holds it up. Besides the
// runtime's own semaphores, "semacquire" covers a file's lock, which may be held for ever.
func (t stackTrace) runs() bool {
	return t.isIn("running", "runnable", "preempted", "GC assist", "GC weak", "wait for GC cycle") ||
		t.isIn("semacquire") && !t.has("internal/poll.")
}

// isBlocked reports whether it waits on a channel or on a type of package sync. Any other
// state, known or not, counts as going on.
func (t stackTrace) isBlocked() bool { return t.isIn("chan ", "select", "sync.", "coroutine") }

// isIn reports whether its state starts with one of the given ones.
func (t stackTrace) isIn(states ...string) bool {
	_, state, _ := strings.Cut(string(t), "[")
	return slices.ContainsFunc(states, func(prefix string) bool { return strings.HasPrefix(state, prefix) })
}
