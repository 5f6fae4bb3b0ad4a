package launch

import (
	"io"
	"os/exec"
	"syscall"

	"github.com/goshmem/goshmem/internal/host"
)

// A sentinel distinguishes Ctrl-C, which the terminal also sends to the PEs, from a
// signal to the supervisor alone. Forwarding Ctrl-C would deliver it twice, and
// os/signal does not say who sent a signal. So an idle cat(1) runs in our process
// group, and its exit status shows whether the whole group was signalled.
type sentinel struct {
	cat   *exec.Cmd
	input io.Closer
}

// startSentinel returns nil, which receives nothing, if there is no terminal or no cat.
func startSentinel() *sentinel {
	if !host.HasTerminal() {
		return nil
	}
	cat := exec.Command("cat")
	cat.Env = []string{}
	input, err := cat.StdinPipe()
	if err != nil || cat.Start() != nil {
		return nil
	}
	return &sentinel{cat, input}
}

// received ends the sentinel, and reports whether it was sent sig. A process takes
// a pending signal before it can see the end of its input.
func (s *sentinel) received(sig syscall.Signal) bool {
	if s == nil {
		return false
	}
	s.stop()
	status := s.cat.ProcessState.Sys().(syscall.WaitStatus)
	return status.Signaled() && status.Signal() == sig
}

func (s *sentinel) stop() {
	if s != nil {
		// Errors mean that it has ended already.
		_ = s.input.Close()
		_ = s.cat.Process.Signal(syscall.SIGCONT)
		_ = s.cat.Wait()
	}
}
