package shm

import (
	"context"
	"time"
)

// UntilDeadlock returns a context that ends once every PE has been stuck for the
// given time. It takes two looks, since a PE that was just woken still seems stuck.
func (a *Area) UntilDeadlock(after time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		for looks := 0; looks < 2; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(after / 8):
			}
			looks++
			if !a.allStuck(after) {
				looks = 0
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
