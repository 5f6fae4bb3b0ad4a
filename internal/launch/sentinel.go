package launch

import (
	"io"
	"os/exec"
	"syscall"

	"github.com/goshmem/goshmem/internal/host"
)

// A witness tells Ctrl-C, which the terminal sends to the PEs as well, from a
// signal to the supervisor alone. Passing the first on would look like a second
// Ctrl-C, and os/signal does not say who sent a signal. So an idle cat(1) shares
// our process group, and dies of whatever the whole group is sent.
//
// A nil witness has received nothing.
type witness struct {
	cat   *exec.Cmd
	input io.Closer
}

// startWitness returns nil where there is no terminal, or no cat.
func startWitness() *witness {
	if !host.HasTerminal() {
		return nil
	}
	cat := exec.Command("cat")
	cat.Env = []string{}
	input, err := cat.StdinPipe()
	if err != nil || cat.Start() != nil {
		return nil
	}
	return &witness{cat, input}
}

// received ends the witness, and reports whether it was sent sig. A process takes
// a pending signal before it can see the end of its input.
func (w *witness) received(sig syscall.Signal) bool {
	if w == nil {
		return false
	}
	w.stop()
	status := w.cat.ProcessState.Sys().(syscall.WaitStatus)
	return status.Signaled() && status.Signal() == sig
}

func (w *witness) stop() {
	if w != nil {
		// Errors mean that it has ended already.
		_ = w.input.Close()
		_ = w.cat.Process.Signal(syscall.SIGCONT)
		_ = w.cat.Wait()
	}
}
