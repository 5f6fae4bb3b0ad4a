// Package job is a process's standing in its job: its rank, the mapped segments,
// and the way to fail. A process joins one job in its life.
package job

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/bootstrap"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/shm"
)

// Job is the job as one PE sees it.
type Job struct {
	*bootstrap.Link
	Size           int
	Oversubscribed bool        // PEs outnumber cores; the same on all
	Segments       *shm.Region // each PE's heap in turn, and then the arenas
	Stride         int         // from one heap to the next
	Arena          *Arena

	// These carry on from one Init to the next.
	LastSerial int            // of the heap's objects, so that an old Ref stays stale
	Recorder   *diag.Recorder // so that the job has one trace; nil if it keeps no journals

	// Endpoint holds the messages of this PE, from Init to Finalize. Its type
	// belongs to package p2p, which imports this one.
	Endpoint interface{ Close() }
}

// Current is the job that this process has joined, or nil.
var Current *Job

// Bytes returns a part of the segments. A location means the same to every PE.
func (j *Job) Bytes(location, size int) []byte {
	return j.Segments.Bytes[location : location+size : location+size]
}

// Private is the location of memory that other PEs cannot reach.
const Private = -1

// OffsetOf is the inverse of Bytes.
func (j *Job) OffsetOf(memory []byte) int {
	if location, shared := mem.Within(j.Segments.Bytes, memory); shared {
		return location
	}
	return Private
}

// Debugf logs a line if SHMEM_DEBUG is set.
func (j *Job) Debugf(format string, args ...any) {
	if j.Settings.Debug {
		shm.Say(fmt.Sprintf("PE %d: ", j.Rank) + fmt.Sprintf(format, args...))
	}
}
