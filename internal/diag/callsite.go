package diag

import (
	"fmt"
	"runtime"
	"strings"
)

// Module is the library's import path.
const Module = "github.com/goshmem/goshmem"

// Stack is the innermost part of a goroutine's stack. Taking one is cheap and
// reading it is not, so it can serve as the key of a cache.
type Stack [20]uintptr

// Here returns the caller's stack.
func Here() (s Stack) {
	if foreign != nil {
		return Stack{foreign.Site()}
	}
	runtime.Callers(2, s[:])
	return s
}

// String returns the call site: the innermost file and line outside the library,
// as in "/src/ring/main.go:40", or "-" on a goroutine of the library's own.
func (s Stack) String() string {
	if foreign != nil {
		return foreign.Line(s[0])
	}
	for frames, more := runtime.CallersFrames(s[:]), true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if frame.Line != 0 && !isLibrary(frame) {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
	return "-"
}

// root is the directory of the library's source, as the binary records it.
var root = func() string {
	_, file, _, _ := runtime.Caller(0)
	return strings.TrimSuffix(file, "internal/diag/callsite.go")
}()

// isLibrary goes by file, since a closure that is inlined into the user's
// function takes that function's name.
func isLibrary(frame runtime.Frame) bool {
	if strings.HasPrefix(frame.Function, "runtime.") {
		return true
	}
	file, inside := strings.CutPrefix(frame.File, root)
	if !inside || strings.HasSuffix(file, "_test.go") {
		return false
	}
	switch dir, _, _ := strings.Cut(file, "/"); dir {
	case "internal", "symheap", "atomics", "wait", "barrier", "pgas":
		return true
	}
	return false
}

// Panicking reports whether the caller runs as part of a panic's deferred calls.
func Panicking() bool {
	stack := Here()
	for _, pc := range stack {
		if f := runtime.FuncForPC(pc - 1); f != nil && f.Name() == "runtime.gopanic" {
			return true
		}
	}
	return false
}

// goroutineID returns the caller's goroutine number, which heads its stack trace.
// It takes microseconds.
func goroutineID() (id uint64) {
	var head [32]byte
	_, _ = fmt.Sscanf(string(head[:runtime.Stack(head[:], false)]), "goroutine %d", &id)
	return id
}
