//go:build !race

package race

// Enabled reports whether the race detector is built in.
const Enabled = false

// Release marks an operation that may publish earlier writes.
func Release() {}

// Acquire marks an operation that may observe an earlier Release.
func Acquire() {}
