package launch

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
)

// A container's first process becomes the parent of every process there whose own has exited.
// Unless it waits for them, they stay as zombies and use up the container's process IDs.

// watchOrphans returns a channel that tells of a child's exit, or nil unless this is process 1.
func watchOrphans() <-chan os.Signal {
	if os.Getpid() != 1 {
		return nil
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	return exits
}

// reapOrphans waits for the children that have exited, up to the first that the supervisor
// started itself. That one's status belongs to another goroutine, and markExited goes on from there.
func (s *Supervisor) reapOrphans() {
	for s.orphans != nil {
		pid := exitedChild()
		isPE := slices.ContainsFunc(s.children, func(c *child) bool { return !c.exited && c.Process.Pid == pid })
		if pid == 0 || isPE || s.sentinel != nil && s.sentinel.cat.Process.Pid == pid {
			return
		}
		_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil) // the program's own code may have been quicker
	}
}
