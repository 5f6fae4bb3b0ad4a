package shm

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/mem"
)

// AbortRecord is why a job ends early. The first to claim it names the cause; all
// that follows is consequence.
type AbortRecord struct {
	claimed, written, announced atomic.Bool
	status                      int
	text                        [32 << 10]byte
}

// Claim records an exit status and a report, unless another came first.
func (v *AbortRecord) Claim(status int, text string) (first bool) {
	if v.claimed.Swap(true) {
		return false
	}
	v.status = status
	mem.SetText(v.text[:], text)
	v.written.Store(true) // publishes both
	return true
}

// Read returns the verdict, if there is one.
func (v *AbortRecord) Read() (status int, text string, ok bool) {
	if !v.written.Load() {
		return 0, "", false
	}
	return v.status, mem.Text(v.text[:]), true
}

// Announce reports whether the caller is the one to print the verdict.
func (v *AbortRecord) Announce() bool { return !v.announced.Swap(true) }
