package diag

import (
	"runtime"
	"sync/atomic"
)

// expectedGoroutines counts those that existed when Init returned, and the library's later helpers.
var expectedGoroutines atomic.Int32

// ExpectGoroutines takes the goroutines that exist now to be the usual ones. Init calls it last.
func ExpectGoroutines() { expectedGoroutines.Store(int32(runtime.NumGoroutine())) }

// AddHelpers counts goroutines of the library that start after Init, or with a negative n, that end.
func AddHelpers(n int32) { expectedGoroutines.Add(n) }

// ProgramHasGoroutines reports whether some that the program started after Init still exist.
func ProgramHasGoroutines() bool { return runtime.NumGoroutine() > int(expectedGoroutines.Load()) }
