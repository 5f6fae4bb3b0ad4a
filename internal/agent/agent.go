// Package agent runs one host's PEs for a job's hub. It puts a supervisor behind a spoke, whether
// the stream to the hub is a login's or one that the host has dialled.
package agent

import (
	"io"
	"sync"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/launch"
)

// Agent is a host's spoke and its supervisor.
type Agent struct {
	*control.Spoke
	host  *launch.Supervisor
	ended chan struct{} // no PE is left
	own   Counter

	mu        sync.Mutex
	delivered int // the highest count of a Signal
}

// New connects a supervisor to the hub. The owner's own messages go to handle, which must not block.
func New(host *launch.Supervisor, stream io.ReadWriteCloser, timeout time.Duration, handle func(control.Message)) *Agent {
	a := &Agent{host: host, ended: make(chan struct{})}
	a.Spoke = control.NewSpoke(stream, timeout, func(m control.Message) control.Message {
		switch m := m.(type) {
		case Signal:
			a.deliver(m)
		case control.Suspend:
			if m {
				host.Signal(syscall.SIGSTOP)
			} else {
				host.Signal(syscall.SIGCONT)
			}
		case control.Stop:
			host.Kill()
			<-a.ended
		default:
			handle(m)
		}
		return nil
	})
	return a
}

// Run follows Start, and returns when the host's PEs are gone. However the connection ends, none outlives it.
func (a *Agent) Run(job launch.Job) {
	defer close(a.ended)
	go func() {
		_ = a.Wait() // the owner looks at the reason
		a.host.Kill()
	}()
	a.ServeUplink()
	a.host.Area, a.host.OnCleanExit = a.Area, a.Exited
	a.host.Run(job, a.Finish)
}
