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
func (s *Supervisor) checkExit(e exit) *failure.Failure {
	if result := s.Area.Abort.Read(); result != nil {
		return result
	}
	switch status := e.state.Sys().(syscall.WaitStatus); {
	case status.Signaled():
		return s.killed(e.rank, status.Signal())
	case status.ExitStatus() != 0:
		return &failure.Failure{Kind: failure.Exited, PE: e.rank, Status: status.ExitStatus()}
	case s.Area.Active(e.rank):
		return &failure.Failure{Kind: failure.ExitedEarly, PE: e.rank, Status: StatusFailed}
	case s.cleanExit < 0 || s.Area.Leaves(e.rank) < s.Area.Leaves(s.cleanExit):
		s.cleanExit = e.rank
		if s.OnCleanExit != nil {
			s.OnCleanExit(e.rank)
		}
	}
	return nil
}

func (s *Supervisor) killed(rank int, sig syscall.Signal) *failure.Failure {
	result := &failure.Failure{Kind: failure.Killed, PE: rank, Status: statusSignal + int(sig), Detail: signalName(sig)}
	if sig == syscall.SIGKILL && host.System.OOMKills() > s.oomKills {
		result.Kind = failure.OutOfMemory
	}
	return result
}

// poll finds the failures that no child's exit reveals, such as a PE's behind a wrapper.
func (s *Supervisor) poll() *failure.Failure {
	for rank, wrapper := range s.processes {
		if wrapper == nil || !s.Area.Wrapped(rank) {
			continue
		}
		if _, alive := s.Area.Marked(rank); alive || !s.Area.LeftEarly(rank) {
			continue
		}
		if !s.vanished[rank] {
			s.vanished[rank] = true // by the next check the wrapper may pass on the true status
			continue
		}
		return cmp.Or(s.Area.Abort.Read(), &failure.Failure{Kind: failure.Died, PE: rank, Status: StatusFailed, Detail: ", though its wrapper runs on"})
	}
	return s.checkCleanExit()
}

// checkCleanExit fails the job if a PE exited with 0 and its peers then called Init.
func (s *Supervisor) checkCleanExit() *failure.Failure {
	if s.cleanExit < 0 || !s.Area.LeftEarly(s.cleanExit) {
		return nil
	}
	return &failure.Failure{Kind: failure.NeverJoined, PE: s.cleanExit, Status: StatusFailed}
}

func startFailure(rank int, err error) *failure.Failure {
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
