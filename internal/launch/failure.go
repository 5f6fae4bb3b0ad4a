package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/host"
)

// checkExit decides whether a process's exit ends the job, and why.
func (s *supervisor) checkExit(e exit) *outcome {
	if result := s.aborted(); result != nil {
		return result
	}
	switch status := e.state.Sys().(syscall.WaitStatus); {
	case status.Signaled():
		return s.killed(e.rank, status.Signal())
	case status.ExitStatus() != 0:
		return failure(status.ExitStatus(), "PE %d exited with status %d", e.rank, status.ExitStatus())
	case s.area.Active(e.rank):
		return failure(StatusFailed, "PE %d exited with status 0 before the job was over: return from the body, or call Finalize or Exit", e.rank)
	case s.cleanExit < 0 || s.area.Leaves(e.rank) < s.area.Leaves(s.cleanExit):
		s.cleanExit = e.rank
		s.onCleanExit(e.rank)
	}
	return nil
}

// aborted returns the outcome in the abort record, or nil if no PE has written one.
func (s *supervisor) aborted() *outcome {
	if status, report, ok := s.area.Abort.Read(); ok {
		return &outcome{status, report}
	}
	return nil
}

func (s *supervisor) killed(rank int, sig syscall.Signal) *outcome {
	result := failure(statusSignal+int(sig), "PE %d was killed by %s", rank, signalName(sig))
	if sig == syscall.SIGKILL && host.System.OOMKills() > s.oomKills {
		result.report += ", probably from the kernel's OOM killer: the job ran out of memory. Use less, or raise the limit"
	}
	return result
}

// poll finds the failures that no child's exit reveals, such as a PE's behind a wrapper.
func (s *supervisor) poll() *outcome {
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
		return cmp.Or(s.aborted(), failure(StatusFailed, "PE %d died or exited before the job was over, though its wrapper runs on", rank))
	}
	return s.checkCleanExit()
}

// checkCleanExit fails the job if a PE exited with 0 and its peers then called Init.
func (s *supervisor) checkCleanExit() *outcome {
	if s.cleanExit < 0 || !s.area.LeftEarly(s.cleanExit) {
		return nil
	}
	return neverJoined(s.cleanExit)
}

func neverJoined(rank int) *outcome {
	return failure(StatusFailed, "PE %d exited with status 0 without joining its peers in Init", rank)
}

func startFailure(rank int, err error) *outcome {
	result := failure(StatusFailed, "cannot start PE %d: %v", rank, err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		result.status, result.report = StatusNotFound, result.report+": check the program's path and its interpreter"
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOEXEC):
		result.status, result.report = StatusCannot, result.report+": it must be a program for this machine, with execute permission"
	case errors.Is(err, syscall.EAGAIN):
		result.report += ": use fewer PEs or raise `ulimit -u`"
	}
	return result
}

func signalName(sig syscall.Signal) string {
	return cmp.Or(unix.SignalName(sig), fmt.Sprint("signal ", int(sig)))
}
