package launch

import (
	"cmp"
	"os"
	"syscall"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/shm"
)

// A Cluster runs a job's PEs on other machines, each under a [Host].
type Cluster interface {
	// Start begins to log in. The area has no PEs of its own, and is the cluster's to
	// keep up to date. The channel gives the first failure, or else the end of all PEs.
	Start(area *shm.Area, env config.Settings, stdin *os.File, streams Streams) <-chan Result
	// Forward passes on a signal that does not end the job.
	Forward(syscall.Signal)
	// Interrupt passes on a signal that does. Each host then waits out the grace period,
	// and a failure no longer ends the job early.
	Interrupt(syscall.Signal)
	// Stop kills the PEs, fetches their journals, and is then done with the area. It
	// returns what to print before the job's report.
	Stop() (diagnostics []string)
	// Drain returns when all the PEs' output has been written, or a host has been lost with some.
	Drain() error
	// Close logs out.
	Close()
}

// Coordinate is RunInForeground for a job whose PEs run on a cluster.
func (j Job) Coordinate(cluster Cluster) int {
	j = j.inForeground()
	s := newSupervisor(j, newOutput(j))
	env, status, err := s.createArea()
	if err != nil {
		return s.refuse(status, err)
	}
	ended := cluster.Start(s.area, env, j.Stdin, s.output.Streams)
	defer cluster.Close()

	stopMonitor, awaitMonitor := s.startMonitor()
	result := s.coordinate(cluster, ended)
	stopMonitor()
	s.diagnostics = cluster.Stop()
	return s.finish(result, env, cluster.Drain, awaitMonitor)
}

// coordinate returns when one event ends the job. The first signal to end it sets the
// status, whatever happens in the grace period.
func (s *supervisor) coordinate(cluster Cluster, ended <-chan Result) *outcome {
	for {
		var result *outcome
		select {
		case r := <-ended:
			result = &outcome{r.Status, r.Report}
		case <-s.timeout:
			if s.cutoff == nil {
				s.timedOut()
			}
			result = s.cutoff
		case err := <-s.output.broken:
			if s.cutoff == nil {
				result = brokenOutput(err)
			}
		case sig := <-s.userSignals:
			cluster.Forward(sig.(syscall.Signal))
		case sig := <-s.signals:
			s.cutoff = cmp.Or(s.cutoff, endedBy(sig.(syscall.Signal)))
			cluster.Interrupt(sig.(syscall.Signal))
		}
		if result != nil {
			return cmp.Or(s.cutoff, result)
		}
	}
}
