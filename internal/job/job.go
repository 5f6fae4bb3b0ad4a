// Package job holds a process's state in its job: its rank, the mapped heaps and
// arenas, and how it reports a failure. A process joins one job in its life.
package job

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/bootstrap"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/shm"
)

// Job is the job as one PE sees it.
type Job struct {
	*bootstrap.Link
	Size           int
	HostPEs        int  // how many share this machine
	Oversubscribed bool // they outnumber its cores; the same on all of them
	RMA            *rma.Endpoint
	World          groupsync.View
	Segments       *shm.Region // the heaps by rank, the arenas, and the node heap
	Stride         int         // from one heap to the next
	Arena          *Arena

	// These carry on from one Init to the next.
	LastSerial int               // of the heap's objects, so that an old Ref stays stale
	Recorder   *profile.Recorder // so that the job has one trace; nil if it keeps no journals

	// Endpoint holds the messages of this PE, from Init to Finalize. Its type
	// belongs to package p2p, which imports this one.
	Endpoint interface{ Close() }
}

// Current is the job that this process has joined, or nil. It is the one way to the
// job for code that has no PE or team.
var Current *Job

// Bytes returns a part of the segments. A global offset means the same to every PE.
func (j *Job) Bytes(offset, size int) []byte {
	return j.Segments.Bytes[offset : offset+size : offset+size]
}

// Private is the global offset of memory that other PEs cannot reach.
const Private = -1

// OffsetOf is the inverse of Bytes.
func (j *Job) OffsetOf(memory []byte) int {
	if offset, shared := mem.Within(j.Segments.Bytes, memory); shared {
		return offset
	}
	return Private
}

// Debugf logs a line if SHMEM_DEBUG is set.
func (j *Job) Debugf(format string, args ...any) {
	if j.Settings.Debug {
		diag.Say(fmt.Sprintf("PE %d: ", j.Rank) + fmt.Sprintf(format, args...))
	}
}
