package diag

import (
	"fmt"
	"runtime"
)

// Goroutine returns the caller's goroutine number, which heads its stack trace.
// It takes microseconds.
func Goroutine() (id uint64) {
	var head [32]byte
	_, _ = fmt.Sscanf(string(head[:runtime.Stack(head[:], false)]), "goroutine %d", &id)
	return id
}
