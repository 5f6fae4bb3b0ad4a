//go:build race

package race

import (
	"runtime"
	"unsafe"
)

// Enabled reports whether the race detector is built in.
const Enabled = true

var standIn int64

// Release marks an operation that may publish earlier writes.
func Release() { runtime.RaceReleaseMerge(unsafe.Pointer(&standIn)) }

// Acquire marks an operation that may observe an earlier Release.
func Acquire() { runtime.RaceAcquire(unsafe.Pointer(&standIn)) }
