//go:build race

package mem

import (
	"runtime"
	"unsafe"
)

// RaceEnabled reports whether the race detector is built in.
const RaceEnabled = true

var standIn int64

// RaceRelease marks an operation that may publish earlier writes.
func RaceRelease() { runtime.RaceReleaseMerge(unsafe.Pointer(&standIn)) }

// RaceAcquire marks an operation that may observe an earlier RaceRelease.
func RaceAcquire() { runtime.RaceAcquire(unsafe.Pointer(&standIn)) }
