package diag

import (
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

// Progress tells whether a PE can go on without its peers. It follows only the
// body, the goroutine that called Init, since a listener may wait for ever while
// the body computes.
type Progress struct {
	blockedSince atomic.Int64 // on the job's clock, or 0
	working      atomic.Int64 // background transfers that are sure to end
}

var (
	progress = new(Progress)
	body     atomic.Uint64
)

// Follow makes the calling goroutine the body, and p the record of its progress.
func Follow(p *Progress) {
	progress = p
	body.Store(Goroutine())
}

// Block records a wait that only another PE can end, if the caller is the body.
func Block(since time.Duration) (unblock func()) {
	if Goroutine() != body.Load() {
		return func() {}
	}
	progress.blockedSince.Store(int64(since))
	return func() { progress.blockedSince.Store(0) }
}

// Work records that the PE is moving data, so that peers who wait for it are not stuck.
func Work() (done func()) {
	progress.working.Add(1)
	return func() { progress.working.Add(-1) }
}

// Stuck reports whether the PE has done nothing but wait for so long.
func (p *Progress) Stuck(atLeast time.Duration) bool {
	since := time.Duration(p.blockedSince.Load())
	return since != 0 && host.Now()-since >= atLeast && p.working.Load() == 0
}
