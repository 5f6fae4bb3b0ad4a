package shm

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/mem"
)

// AbortRecord says why a job ends early. Only the first failure is recorded, since
// later ones are usually its consequences.
type AbortRecord struct {
	claimed, written, announced atomic.Bool
	status                      int
	text                        [32 << 10]byte
}

// Claim records an exit status and a report, unless another came first.
func (r *AbortRecord) Claim(status int, text string) (first bool) {
	taken := r.claimed.Swap(true)
	if taken {
		return false
	}
	r.status = status
	mem.SetText(r.text[:], text)
	r.written.Store(true) // publishes both
	return true
}

// Read returns the failure, or nil if none was recorded.
func (r *AbortRecord) Read() *failure.Failure {
	if !r.written.Load() {
		return nil
	}
	return &failure.Failure{Status: r.status, Detail: mem.Text(r.text[:])}
}

// Announce reports whether the caller is the one to print the report.
func (r *AbortRecord) Announce() bool { return !r.announced.Swap(true) }
