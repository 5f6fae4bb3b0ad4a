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
func (s *Supervisor) checkExit(c *child) *failure.Failure {
	if result := s.Area.Abort.Read(); result != nil {
		return result
	}
	switch status := c.status(); {
	case status.Signaled():
		return s.killed(c.rank, status.Signal())
	case status.ExitStatus() != 0:
		return &failure.Failure{Kind: failure.Exited, PE: c.rank, Status: status.ExitStatus()}
	case s.Area.Active(c.rank) && s.isWrapper(c):
		return &failure.Failure{Kind: failure.Died, PE: c.rank, Status: StatusFailed, Detail: ", behind a wrapper that exited with 0"}
	case s.Area.Active(c.rank):
		return &failure.Failure{Kind: failure.ExitedEarly, PE: c.rank, Status: StatusFailed}
	case s.cleanExit == nil || s.Area.Leaves(c.rank) < s.Area.Leaves(s.cleanExit.rank):
		s.cleanExit = c
		if s.OnCleanExit != nil {
			s.OnCleanExit(c.rank)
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
	for _, c := range s.children {
		if c.exited || !s.isWrapper(c) || s.holdsMark(c) || !s.Area.LeftEarly(c.rank) {
			continue
		}
		recorded := s.Area.Abort.Read()
		if c.vanished >= statusGrace || c.vanished > 0 && recorded != nil {
			return cmp.Or(recorded, &failure.Failure{Kind: failure.Died, PE: c.rank, Status: StatusFailed, Detail: ", though its wrapper runs on"})
		}
		c.vanished += checkEvery
	}
	return s.checkCleanExit()
}

// holdsMark reports whether a PE is alive behind its wrapper, even if that is not.
func (s *Supervisor) holdsMark(c *child) bool {
	_, alive := s.Area.Marked(c.rank)
	return alive
}

// checkCleanExit fails the job if a PE exited with 0 and its peers then called Init.
func (s *Supervisor) checkCleanExit() *failure.Failure {
	if s.cleanExit == nil || !s.Area.LeftEarly(s.cleanExit.rank) {
		return nil
	}
	return &failure.Failure{Kind: failure.NeverJoined, PE: s.cleanExit.rank, Status: StatusFailed}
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
