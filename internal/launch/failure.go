package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/host"
)

// checkExit decides whether a process's exit ends the job, and why.
func (s *supervisor) checkExit(e exit) *Failure {
	if result := s.aborted(); result != nil {
		return result
	}
	switch status := e.state.Sys().(syscall.WaitStatus); {
	case status.Signaled():
		return s.killed(e.rank, status.Signal())
	case status.ExitStatus() != 0:
		return &Failure{Kind: failure.Exited, PE: e.rank, Status: status.ExitStatus()}
	case s.area.Active(e.rank):
		return &Failure{Kind: failure.ExitedEarly, PE: e.rank, Status: StatusFailed}
	case s.cleanExit < 0 || s.area.Leaves(e.rank) < s.area.Leaves(s.cleanExit):
		s.cleanExit = e.rank
		s.onCleanExit(e.rank)
	}
	return nil
}

// aborted returns the failure in the abort record, or nil if no PE has written one.
func (s *supervisor) aborted() *Failure {
	if status, report, ok := s.area.Abort.Read(); ok {
		return &Failure{Status: status, Detail: report}
	}
	return nil
}

func (s *supervisor) killed(rank int, sig syscall.Signal) *Failure {
	result := &Failure{Kind: failure.Killed, PE: rank, Status: statusSignal + int(sig), Detail: signalName(sig)}
	if sig == syscall.SIGKILL && host.System.OOMKills() > s.oomKills {
		result.Kind = failure.OutOfMemory
	}
	return result
}

// poll finds the failures that no child's exit reveals, such as a PE's behind a wrapper.
func (s *supervisor) poll() *Failure {
	for rank, wrapper := range s.processes {
		if wrapper == nil || !s.area.Wrapped(rank) {
			continue
		}
		if _, alive := s.area.Marked(rank); alive || !s.area.LeftEarly(rank) {
			continue
		}
		if !s.vanished[rank] {
			s.vanished[rank] = true // by the next check the wrapper may pass on the true status
			continue
		}
		return cmp.Or(s.aborted(), &Failure{Kind: failure.Died, PE: rank, Status: StatusFailed, Detail: ", though its wrapper runs on"})
	}
	return s.checkCleanExit()
}

// checkCleanExit fails the job if a PE exited with 0 and its peers then called Init.
func (s *supervisor) checkCleanExit() *Failure {
	if s.cleanExit < 0 || !s.area.LeftEarly(s.cleanExit) {
		return nil
	}
	return &Failure{Kind: failure.NeverJoined, PE: s.cleanExit, Status: StatusFailed}
}

func startFailure(rank int, err error) *Failure {
	result := failure.New(StatusFailed, "cannot start PE %d: %v", rank, err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		result.Status, result.Detail = StatusNotFound, result.Detail+": check the program's path and its interpreter"
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOEXEC):
		result.Status, result.Detail = StatusCannot, result.Detail+": it must be a program for this machine, with execute permission"
	case errors.Is(err, syscall.EAGAIN):
		result.Detail += ": use fewer PEs or raise `ulimit -u`"
	case failure.Remedy(err, "") != "":
		result.Detail += ": " + failure.Remedy(err, "")
	}
	return result
}

func signalName(sig syscall.Signal) string {
	return cmp.Or(unix.SignalName(sig), fmt.Sprint("signal ", int(sig)))
}
