package diag

import (
	"fmt"
	"runtime"
	"strings"
)

// programIsBlocked reports whether all the program's goroutines are blocked, in this library
// or on each other. The one that called Init may be in a wait only if that is marked.
func programIsBlocked(initIsMarked bool) bool {
	initHead := fmt.Sprintf("goroutine %d ", process.initGoroutine.Load())
	for text := range strings.SplitSeq(allStacks(), "\n\n") {
		switch trace := stackTrace(text); {
		case trace.isInWait():
			if strings.HasPrefix(text, initHead) && !initIsMarked {
				return false
			}
		case !trace.isBlocked() && !trace.isService():
			return false
		}
	}
	return true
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
	return t.has(Module+"/internal/park.") || t.has(Module+"/pgas/internal/p2p.")
}

// isService reports whether the goroutine is a permanent one of the library or of os/signal.
func (t stackTrace) isService() bool {
	return t.has("created by "+Module+"/internal/") || t.has("created by os/signal.")
}

// isBlocked reports whether it waits on a channel or on a type of package sync. Any other
// state, known or not, counts as going on.
func (t stackTrace) isBlocked() bool {
	_, state, _ := strings.Cut(string(t), "[")
	for _, prefix := range []string{"chan ", "select", "sync.", "coroutine"} {
		if strings.HasPrefix(state, prefix) {
			return true
		}
	}
	return false
}
