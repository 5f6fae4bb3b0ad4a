package diag

import "sync/atomic"

// Foreign tells of the calls of a program that is not written in Go, of which a
// goroutine's stack shows nothing. Its methods run on the thread that made the call.
type Foreign interface {
	// Site returns the return address of the call in progress, or 0.
	Site() uintptr
	// Line returns the file and line of a site, as in "/src/ring.c:66", or "-".
	Line(site uintptr) string
	// Describe names the call in progress and its arguments, or returns "".
	Describe() string
}

var foreign Foreign // nil in a Go program

// UseForeign has reports name the calls of a foreign program. It is called before Init.
func UseForeign(f Foreign) { foreign = f }

// IsForeign reports whether UseForeign was called.
func IsForeign() bool { return foreign != nil }

// Progressed returns the word that NoteProgress sets, for a foreign program to set by itself.
func Progressed() *atomic.Bool { return &watcher.progressed }
