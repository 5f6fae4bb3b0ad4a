package cluster

import (
	"os"
	"syscall"

	"github.com/goshmem/goshmem/cmd/pgasrun/internal/hostlist"
	"github.com/goshmem/goshmem/internal/agent"
	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/launch"
)

// Options says where a job runs, and what it takes there.
type Options struct {
	hostlist.Placement
	Srun    bool     // the hosts are those of a Slurm job
	Copy    bool     // send pgasrun and the program, which Job.Path must name
	Exports []string // the variables to pass on, beside the usual ones
}

// coordinator is the user's pgasrun.
type coordinator struct {
	Options
	console *launch.Console
	hub     *control.Hub
	command command
	program []byte
}

// Run coordinates a job in the foreground, and returns the status to exit with.
func Run(job launch.Job, o Options) int {
	console := job.Foreground()
	if status := console.Open(); status != 0 {
		return status
	}
	c := &coordinator{Options: o, console: console}
	c.command = command{Args: job.Args, Env: environment(c.Exports), Dir: launch.Dir, Copy: c.Copy, Bind: job.Bind, Merged: console.Merged}
	plan := control.HubConfig{Area: console.Area, HostOf: c.HostOf, Timeout: console.Settings.HostTimeout, Say: console.Say, Handle: c.handle}
	for _, h := range c.Hosts {
		plan.Names = append(plan.Names, h.Name)
	}
	c.hub = control.NewHub(plan)
	logOut := c.logIn(job.Path, console.Settings)
	defer logOut()
	launch.OnJobControl(c.hub.Suspend)

	var counter agent.Counter
	cause := console.Await(c.hub.Ended(), func(sig syscall.Signal) { counter.Count(sig).Relay(c.hub, "") })
	console.OnCutoff = c.hub.Hurry
	<-console.Watch(func() { console.Warnings = c.hub.Stop(*cause, control.NoLimit) })
	return console.Finish(cause, func() { console.Lost = c.hub.Drain() })
}

func (c *coordinator) handle(host int, m control.Message) control.Message {
	switch m := m.(type) {
	case agent.Signal:
		m.Relay(c.hub, c.Hosts[host].Name)
	case commandQuery:
		return c.command
	case programQuery:
		return piece(c.program[m:min(int(m)+pieceSize, len(c.program))])
	case inputQuery:
		return readInput(os.Stdin)
	case text:
		c.console.Write(m.Stream, m.Piece)
	}
	return nil
}
