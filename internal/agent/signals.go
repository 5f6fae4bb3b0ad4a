package agent

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/launch"
)

// A Signal has come to one of the processes that run the job, and goes through the hub to all PEs.
//
// A scheduler signals all those processes, and not at one moment. So the PEs get a second signal
// that ends the job, which cuts their grace period short, only when one process has had two.
type Signal struct {
	Name  string // since systems differ in the numbers
	Count int    // of the process's signals that end the job, with this one; 0 if it is another kind
}

func init() { control.Register(Signal{}) }

// A Counter counts one process's signals.
type Counter struct {
	count int
	last  time.Time
}

// Count returns the message for a signal. A quick repeat gets the same count.
func (c *Counter) Count(sig syscall.Signal) Signal {
	if !launch.EndsJob(sig) {
		return Signal{Name: unix.SignalName(sig)}
	}
	if time.Since(c.last) > launch.SignalRepeat {
		c.count, c.last = c.count+1, time.Now()
	}
	return Signal{unix.SignalName(sig), c.count}
}

// Relay sends a signal that has come to one host to all. If it ends the job, each then waits out the grace period.
func (m Signal) Relay(hub *control.Hub, host string) {
	if m.Count > 0 {
		cause := launch.EndedBy(unix.SignalNum(m.Name))
		cause.Host = host
		hub.Interrupt(*cause, time.Duration(hub.Area.Grace.Load()))
	}
	hub.Broadcast(m)
}

// Raise passes on a signal to this process. The PEs here may have had it too, so one that ends the job
// does not wait for the echo. The hub hears first, and so does not take their end for a failure.
func (a *Agent) Raise(sig syscall.Signal) {
	m := a.own.Count(sig)
	a.Send(m)
	if m.Count > 0 {
		a.deliver(m)
	}
}

func (a *Agent) deliver(m Signal) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if m.Count == 0 || m.Count > a.delivered {
		a.delivered = max(a.delivered, m.Count)
		a.host.Signal(unix.SignalNum(m.Name))
	}
}
