// Package job is a process's standing in its job: its rank, the mapped segments,
// and the way to fail. A process joins one job in its life.
package job

import (
	"context"
	"fmt"
	"math/bits"
	"os"
	"runtime"
	"time"

	"github.com/goshmem/goshmem/internal/bootstrap"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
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

// Join connects to the job and waits for all its PEs. Each heap has room for at
// least heapSize bytes, if memory could hold them.
func Join(s config.Settings, heapSize int) (*Job, error) {
	link, err := bootstrap.Connect(s)
	if err != nil {
		return nil, err
	}
	area := link.Area
	j := &Job{Link: link, Size: area.PEs}
	diag.Attach(&area.Waits[j.Rank], area.Progress(j.Rank))
	area.Join(j.Rank)

	// Publish, meet, fetch.
	for _, core := range host.Cores() {
		area.Cores[core/64%len(area.Cores)].Or(1 << (core % 64))
	}
	if j.Rank == 0 {
		if err := j.reserve(heapSize); err != nil {
			return nil, err
		}
	}
	start := groupsync.New(groupsync.Central, j.Rank, j.Size, func(int) *groupsync.Flags { return area.Start })
	start.Arrive(0)
	start.Wait(nil) // posting would wake each of a large job's PEs once more
	area.SetStarted(j.Rank)
	if j.Rank != 0 {
		if err := j.mapSegments(); err != nil {
			return nil, err
		}
	}
	j.Arena = newArena(j)
	j.shareCores()
	Current = j
	return j, nil
}

// shareCores goes by the union of all masks, since a launcher may pin each PE.
func (j *Job) shareCores() {
	cores := 0
	for i := range j.Area.Cores {
		cores += bits.OnesCount64(j.Area.Cores[i].Load())
	}
	j.Oversubscribed = j.Size > cores
	quota := host.CPUQuota()
	underQuota := quota < float64(min(j.Size, cores))
	park.Configure(park.Job{PEs: j.Size, Oversubscribed: j.Oversubscribed, UnderQuota: underQuota, Backoff: &j.Area.YieldBackoff})
	if underQuota {
		j.Debugf("waits sleep early, since the CPU quota is %g cores", quota)
	}

	share := max(cores/j.Size, 1)
	if !j.Supervised && os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) == startProcs && share < startProcs {
		runtime.GOMAXPROCS(share)
	}
}

var startProcs = runtime.GOMAXPROCS(0)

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

// Fail ends the job with status 1, in the name of this PE.
func (j *Job) Fail(cause string) { j.End(1, fmt.Sprintf("PE %d failed: %s", j.Rank, cause)) }

// FailMismatch ends the job because some PEs, nil for all, disagree about a
// collective call. None of them can pass it, so it waits a moment for each to
// post what it called.
func (j *Job) FailMismatch(pes []int, describe func() string) {
	const patience = 500 * time.Millisecond // for a member that is still computing
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	diag.RecordWait(host.Now(), describe)
	_ = park.Poll(ctx, func() bool { return j.Area.AllBlocked(pes, time.Nanosecond) }, nil) // the rest show as running
	j.End(1, fmt.Sprintf("PE %d found mismatched collectives: all members must make the same calls in the same order\n%s",
		j.Rank, j.Area.Table(pes)))
}

// Debugf logs a line if SHMEM_DEBUG is set.
func (j *Job) Debugf(format string, args ...any) {
	if j.Settings.Debug {
		shm.Say(fmt.Sprintf("PE %d: ", j.Rank) + fmt.Sprintf(format, args...))
	}
}
