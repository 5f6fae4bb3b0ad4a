package launch

import (
	"cmp"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/shm"
)

// A Cluster runs a job's PEs on other machines, each under a [Host].
type Cluster interface {
	// Start begins to log in. The area has no PEs of its own, and is the cluster's to
	// keep up to date. The channel gives the cause of the job's end.
	Start(area *shm.Area, env config.Settings, streams Streams, say func(string)) <-chan Failure
	// Forward passes on a signal that does not end the job.
	Forward(syscall.Signal)
	// Interrupt passes on a signal that does. Each host then waits out the grace period,
	// and a failure no longer ends the job early.
	Interrupt(sig syscall.Signal, grace time.Duration)
	// Stop kills the PEs, fetches their journals, and is then done with the area. It
	// returns what to print before the job's report.
	Stop(cause Failure) (warnings []string)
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
	ended := cluster.Start(s.area, env, s.output.Streams, s.output.say)
	defer cluster.Close()

	stopMonitor, awaitMonitor := s.startMonitor()
	result := s.coordinate(cluster, ended)
	stopMonitor()
	s.warnings = cluster.Stop(*result)
	return s.finish(result, env, cluster.Drain, awaitMonitor)
}

// coordinate returns when one event ends the job. The first signal to end it sets the
// status, whatever happens in the grace period.
func (s *supervisor) coordinate(cluster Cluster, ended <-chan Failure) *Failure {
	for {
		var result *Failure
		select {
		case r := <-ended:
			result = &r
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
			cluster.Interrupt(sig.(syscall.Signal), time.Duration(s.area.Grace.Load()))
		}
		if result != nil {
			return cmp.Or(s.cutoff, result)
		}
	}
}
