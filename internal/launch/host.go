package launch

import (
	"os"
	"runtime"
	"slices"
	"syscall"

	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/shm"
)

// Host supervises one host's share of a job. A coordinator has the user's terminal, and
// decides how the job ends.
type Host struct {
	Area    *shm.Area // with this host's PEs placed in it, at consecutive ranks
	Streams Streams

	// OnCleanExit names a PE that has exited with 0. Peers on other hosts may yet call Init and need it.
	OnCleanExit func(rank int)

	cancel  <-chan struct{}
	signals signalChannels
}

// NewHost catches this process's signals. Closing cancel kills the PEs.
func NewHost(cancel <-chan struct{}) *Host { return &Host{cancel: cancel, signals: catchSignals()} }

// Signal has the effect of a signal to this process. Like one, it may be merged with another.
func (h *Host) Signal(sig syscall.Signal) {
	to := h.signals.userSignals
	if slices.Contains(endingSignals, sig) {
		to = h.signals.signals
	}
	select {
	case to <- os.Signal(sig):
	default:
	}
}

// Run starts this host's PEs of j. It calls ended as soon as one has failed, or with nil when all have
// ended well, and stopped when no PE is left. It returns when their output has been written.
func (h *Host) Run(j Job, ended func(f *Failure, warnings ...string), stopped func()) {
	runtime.LockOSThread() // as in Job.Run
	defer runtime.UnlockOSThread()

	pes := h.Area.OnHost()
	j.first, j.PEs, j.signalChannels = pes[0], len(pes), h.signals
	s := newSupervisor(j, &output{Streams: h.Streams})
	s.area, s.cancel, s.onCleanExit = h.Area, h.cancel, h.OnCleanExit
	if err := s.prepare(); err != nil {
		ended(failure.New(StatusFailed, "%v", err))
		stopped()
		return
	}
	result := s.supervise()
	if result == completed {
		result = nil
	}
	ended(result, s.warnings...)
	s.killAll()
	stopped()
	s.output.drain()
}
