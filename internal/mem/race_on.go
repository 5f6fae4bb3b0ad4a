//go:build race

package mem

import (
	"runtime"
	"unsafe"
)

// RaceEnabled reports whether the race detector is built in.
const RaceEnabled = true

// The race detector does not watch mapped memory, so all ordering that passes through it
// is reported on this one word. A word for each object would miss a chain that leaves
// the process through one object and returns through another, and report a false race.
var raceWord int64

// RaceRelease marks an operation that may publish earlier writes.
func RaceRelease() { runtime.RaceReleaseMerge(unsafe.Pointer(&raceWord)) }

// RaceAcquire marks an operation that may observe an earlier RaceRelease.
func RaceAcquire() { runtime.RaceAcquire(unsafe.Pointer(&raceWord)) }
