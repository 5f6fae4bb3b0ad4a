package job

import (
	"fmt"
	"math/bits"
	"os"
	"runtime"
	"slices"

	"github.com/goshmem/goshmem/internal/bootstrap"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/executable"
	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
)

// Join connects to the job and waits for all its PEs. Each heap has room for at
// least heapSize bytes, if memory could hold them.
func Join(s config.Settings, heapSize int) (*Job, error) {
	link, err := bootstrap.Connect(s)
	if err != nil {
		return nil, err
	}
	if config.JoinAsked() && !link.Supervised {
		return nil, fmt.Errorf("%s or %s is set, but only pgasrun, or pgas.Main under no other launcher, can join by address: start this program with pgasrun, or unset them",
			config.JoinVar, config.NodesVar)
	}
	area := link.Area
	onHost := area.OnHost()
	j := &Job{Link: link, Size: area.PEs, HostPEs: len(onHost)}
	diag.Attach(j.Rank, j.Size, s.Stall, &area.Waits[j.Rank])
	area.Join(j.Rank)

	// The barrier below publishes the affinity masks, the executables, the size of the segments and the simulation.
	for _, core := range host.Cores() {
		area.Cores[core/64%len(area.Cores)].Or(1 << (core % 64))
	}
	area.Executables.AddOwn()
	if j.Rank == onHost[0] {
		area.Simulate(s)
		if err := j.reserve(heapSize); err != nil {
			return nil, err
		}
	}
	start := groupsync.New(groupsync.Central, slices.Index(onHost, j.Rank), j.HostPEs, func(int) *groupsync.Flags { return area.Start })
	start.Arrive(0)
	start.Wait(nil) // a wait record would cost each PE of a large job one more wake-up

	if err := j.connect(); err != nil {
		return nil, err
	}
	area.SetStarted(j.Rank)
	j.Arena = newArena(j)
	Current = j
	return j, nil
}

// connect maps the segments, and makes them reachable from any other nodes.
func (j *Job) connect() (err error) {
	nodes := j.Area.Nodes()
	if slices.Min(nodes) == slices.Max(nodes) {
		j.useEndpoint(rma.New(j.Rank, nodes, nil, nil))
		if j.Segments == nil {
			return j.mapSegments()
		}
		return nil
	}

	if j.Segments != nil { // it only tried the size, which may yet change
		j.Segments.Unmap()
	}
	if err := j.EnterSimulatedNode(j.Area.End() + j.segmentsSize()); err != nil {
		return err
	}
	if j.SpansHosts() && j.Rank == j.Area.OnHost()[0] && !j.AllowsMixedBuilds() {
		// Init will compare the hosts' builds. There is time now, since loading libfabric may sleep for 0.2 s.
		go func() { _, _ = executable.OwnDigest() }() // Init gets the same error
	}
	endpoint, err := rma.Connect(j.Rank, nodes, j.Network, func(err error) { j.Fail(err.Error()) })
	if err != nil && j.SpansHosts() {
		j.Fail(err.Error()) // most PEs have the same error, and only the first is printed
	}
	if err != nil {
		return err
	}
	j.useEndpoint(endpoint)
	j.RMA.Expose(0, j.Area.Bytes())
	j.RMA.Start()

	j.agreeOnSegments()
	if err := j.mapSegments(); err != nil {
		return err
	}
	j.RMA.Expose(j.Area.End(), j.Segments.Bytes)
	j.offerStatics()
	j.World.Internode.Step(0, nil) // nobody may write to a PE that has not got this far
	return nil
}

// AllowsMixedBuilds reports whether this PE may run another build of the program than the others.
func (j *Job) AllowsMixedBuilds() bool { return j.Settings.MixedBuilds || executable.IsInterpreter }

func (j *Job) useEndpoint(e *rma.Endpoint) {
	j.RMA = e
	j.shareCores()
	nodes, nodeOf := groupsync.ByNode(e, j.Size, func(pe int) int { return pe })
	for i := range nodes {
		nodes[i].Shared, nodes[i].Flags = j.Area.WorldNode, j.Area.World
	}
	j.World = groupsync.NewView(e, groupsync.Best(j.Oversubscribed), j.Rank, nodes, nodeOf)
}

// shareCores tunes waiting and GOMAXPROCS to the cores that the job has. It counts the
// union of all affinity masks, since a launcher may pin each PE.
func (j *Job) shareCores() {
	cores := 0
	for i := range j.Area.Cores {
		cores += bits.OnesCount64(j.Area.Cores[i].Load())
	}
	j.Oversubscribed = j.HostPEs > cores
	quota := host.CPUQuota()
	underQuota := quota < float64(min(j.HostPEs, cores))
	waits := park.Job{PEs: j.HostPEs, Cores: cores, Oversubscribed: j.Oversubscribed, UnderQuota: underQuota, Shared: &j.Area.Parking}
	if j.RMA.Distributed() {
		waits.Network = j.RMA
	}
	park.Configure(waits)
	if underQuota {
		j.Debugf("waits sleep early, since the CPU quota is %g cores", quota)
	}

	share := max(cores/j.HostPEs, 1)
	if !j.Supervised && os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) == startProcs && share < startProcs {
		runtime.GOMAXPROCS(share)
	}
	if j.RMA.Distributed() {
		// Without a P to spare, the progress goroutine would wait out a computing one's time slice.
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
}

var startProcs = runtime.GOMAXPROCS(0)
