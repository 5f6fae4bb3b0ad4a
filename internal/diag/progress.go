package diag

import (
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

// Progress tells whether a PE can go on without its peers. It follows only the
// goroutine that called Init, since another may wait for ever while that one computes.
type Progress struct {
	blockedSince atomic.Int64 // by host.Now, or 0
	working      atomic.Int64 // background transfers that are sure to end
}

// Follow marks the calling goroutine as the one that called Init.
func Follow() { process.initGoroutine.Store(goroutineID()) }

// Block records a wait that only another PE can end, if this goroutine called Init.
func Block(since time.Duration) (unblock func()) {
	if goroutineID() != process.initGoroutine.Load() {
		return func() {}
	}
	process.progress.blockedSince.Store(int64(since))
	return func() { process.progress.blockedSince.Store(0) }
}

// Work records that the PE is moving data, so that peers who wait for it are not stuck.
func Work() (done func()) {
	process.progress.working.Add(1)
	return func() { process.progress.working.Add(-1) }
}

// Stuck reports whether the PE has done nothing but wait for at least the given time.
func (p *Progress) Stuck(atLeast time.Duration) bool {
	since := time.Duration(p.blockedSince.Load())
	return since != 0 && host.Now()-since >= atLeast && p.working.Load() == 0
}
