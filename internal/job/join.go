package job

import (
	"math/bits"
	"os"
	"runtime"

	"github.com/goshmem/goshmem/internal/bootstrap"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/park"
)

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

	// The barrier below publishes the affinity masks and the size of the segments.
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
	start.Wait(nil) // a wait record would cost each PE of a large job one more wake-up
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

// shareCores tunes waiting and GOMAXPROCS to the cores that the job has. It counts the
// union of all affinity masks, since a launcher may pin each PE.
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
