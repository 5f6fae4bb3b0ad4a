package park

// WithoutPolling makes waits park at once, and sets every timer beyond a test's life.
func WithoutPolling() {
	process.policy = policy{Job: Job{Oversubscribed: true}, recordAfter: forever, minSleep: forever, maxSleep: forever}
}
