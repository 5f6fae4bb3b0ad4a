//go:build !race

package mem

// RaceEnabled reports whether the race detector is built in.
const RaceEnabled = false

// RaceRelease marks an operation that may publish earlier writes.
func RaceRelease() {}

// RaceAcquire marks an operation that may observe an earlier RaceRelease.
func RaceAcquire() {}
