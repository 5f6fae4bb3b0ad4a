package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/cmd/pgasrun/internal/hostlist"
	"github.com/goshmem/goshmem/internal/agent"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/launch"
)

// Options says where a job runs, and what it takes there.
type Options struct {
	Hosts   []hostlist.Host // in the order of their ranks
	Copy    bool            // send pgasrun and the program, which Job.Path must name
	Exports []string        // the variables to pass on, beside the usual ones
}

// coordinator is the user's pgasrun.
type coordinator struct {
	Options
	console *launch.Console
	hub     *control.Hub
	logins  []*login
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
	plan := control.HubConfig{Area: console.Area, Timeout: console.Settings.HostTimeout, Say: console.Say, Handle: c.handle}
	for i, h := range c.Hosts {
		plan.HostOf, plan.Names = append(plan.HostOf, slices.Repeat([]int32{int32(i)}, h.PEs)...), append(plan.Names, h.Name)
	}
	c.hub = control.NewHub(plan)
	defer c.logOut()
	if err := c.logIn(job.Path, console.Settings); err != nil {
		c.hub.Fail(*failure.New(launch.StatusFailed, "%v", err))
	}
	launch.OnJobControl(c.hub.Suspend)

	cause := console.Await(c.hub.Ended(), func(sig syscall.Signal, endsJob bool) {
		if endsJob { // each host then waits out the grace period
			c.hub.Interrupt(time.Duration(console.Area.Grace.Load()))
		}
		c.hub.Broadcast(agent.Signal(unix.SignalName(sig)))
	})
	console.OnCutoff = c.hub.Hurry
	<-console.Watch(func() { console.Warnings = c.hub.Stop(context.Background(), *cause) })
	return console.Finish(cause, c.hub.Drain)
}

func (c *coordinator) logIn(program string, env config.Settings) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var executable []byte
	if c.Copy {
		var errSelf, errProgram error
		executable, errSelf = os.ReadFile(self)
		c.program, errProgram = os.ReadFile(program)
		if err := cmp.Or(errSelf, errProgram); err != nil {
			return fmt.Errorf("-copy needs to read pgasrun and the program: %w", err)
		}
	}
	for i, h := range c.Hosts {
		script := runScript(self, env.HostTimeout)
		if c.Copy {
			script = copyScript(len(executable), env.HostTimeout)
		}
		l, err := startLogin(loginCommand(env.SSH, h.Name, script), executable, env.HostTimeout)
		if err != nil {
			return fmt.Errorf("cannot log in to %s (%w): %s", h.Name, err, failure.Remedy(err, "install ssh, or set "+config.SSHVar+" to a command that takes its place"))
		}
		c.logins = append(c.logins, l)
		c.hub.Attach(i, l, l.explain)
	}
	return nil
}

func (c *coordinator) handle(m control.Message) control.Message {
	switch m := m.(type) {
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

func (c *coordinator) logOut() {
	var logouts sync.WaitGroup
	for _, l := range c.logins {
		logouts.Go(func() { l.logOut(l.greeted.Load()) })
	}
	logouts.Wait()
}
