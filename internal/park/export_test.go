package park

import "time"

// WithoutPolling makes waits park at once, and sets every timer beyond a test's life.
func WithoutPolling() {
	process.policy = policy{Job: Job{Oversubscribed: true}, recordAfter: forever, minSleep: forever, maxSleep: forever}
}

// OnlyNap makes waits take naps of the given length, and never yield.
// They park only if they may not nap.
func OnlyNap(length time.Duration) {
	process.naps, process.yields, process.spins = true, false, false
	process.minSleep, process.napFor = length, forever
}

// ExpectsSilentWrites reports whether a write without a notification has ever ended a nap.
func ExpectsSilentWrites() bool { return process.silentUntil.Load() != 0 }
