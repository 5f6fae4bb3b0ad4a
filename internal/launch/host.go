package launch

import (
	"os"
	"runtime"
	"slices"
	"syscall"

	"github.com/goshmem/goshmem/internal/shm"
)

// Host supervises one host's share of a job. A coordinator has the user's terminal, and
// decides how the job ends.
type Host struct {
	Area    *shm.Area // with this host's PEs placed in it, at consecutive ranks
	Streams Streams
	Cancel  <-chan struct{} // closed to kill the PEs

	// OnCleanExit names the PE to pass to CheckCleanExit, whenever that changes. Peers on
	// other hosts may yet call Init and need it.
	OnCleanExit func(rank int)

	signals signalChannels
}

// Result is how a host's share of a job ended.
type Result struct {
	Completed   bool // every PE ended well, so the other hosts run on
	Status      int
	Report      string
	Diagnostics []string // to print before the job's report
}

// NewHost catches this process's signals.
func NewHost() *Host { return &Host{signals: catchSignals()} }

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

// Run starts this host's PEs of j. It calls ended as soon as the result is known, and
// stopped when no PE is left. It returns when their output has been written.
func (h *Host) Run(j Job, ended func(Result), stopped func()) {
	runtime.LockOSThread() // as in Job.Run
	defer runtime.UnlockOSThread()

	pes := h.Area.OnHost()
	j.first, j.PEs, j.signalChannels = pes[0], len(pes), h.signals
	s := newSupervisor(j, &output{Streams: h.Streams})
	s.area, s.cancel, s.onCleanExit = h.Area, h.Cancel, h.OnCleanExit
	if err := s.prepare(); err != nil {
		ended(Result{Status: StatusFailed, Report: err.Error()})
		stopped()
		return
	}
	result := s.supervise()
	ended(Result{result == completed, result.status, result.report, s.diagnostics})
	s.killAll()
	stopped()
	s.output.drain()
}

// CheckCleanExit returns a failure if peers need a PE that OnCleanExit has named.
func CheckCleanExit(area *shm.Area, rank int) (_ Result, failed bool) {
	if !area.LeftEarly(rank) {
		return Result{}, false
	}
	result := neverJoined(rank)
	return Result{Status: result.status, Report: result.report}, true
}
