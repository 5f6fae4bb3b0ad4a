package shm

import (
	"context"
	"time"
)

// UntilDeadlock returns a context that ends once every PE has been stuck for the
// given time. Two checks in a row must agree, since a PE just woken still seems stuck.
func (a *Area) UntilDeadlock(after time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		for checks := 0; checks < 2; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(after / 8):
			}
			checks++
			if !a.allStuck(after) {
				checks = 0
			}
		}
	}()
	return ctx, cancel
}

func (a *Area) allStuck(atLeast time.Duration) bool {
	for pe := range a.members {
		if !a.Progress(pe).Stuck(atLeast) {
			return false
		}
	}
	return true
}
