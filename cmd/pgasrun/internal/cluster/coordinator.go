package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/cmd/pgasrun/internal/hostlist"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/launch"
	"github.com/goshmem/goshmem/internal/shm"
)

// Options says where a job runs, and what it takes there.
type Options struct {
	Hosts   []hostlist.Host // in the order of their ranks
	Copy    bool            // send pgasrun and the program, which Job.Path must name
	Exports []string        // the variables to pass on, beside the usual ones
}

// Run coordinates a job in the foreground, and returns the status to exit with.
func Run(job launch.Job, o Options) int { return job.Coordinate(&coordinator{Options: o, job: job}) }

// coordinator is the launch.Cluster of hosts that are reached by ssh.
type coordinator struct {
	Options
	job     launch.Job
	hub     *control.Hub
	logins  []*login
	command command
	program []byte
	streams launch.Streams
	writers sync.Map // from launch.Stream to io.WriteCloser
}

func (c *coordinator) Start(area *shm.Area, env config.Settings, streams launch.Streams, say func(string)) <-chan launch.Failure {
	c.streams = streams
	c.command = command{Args: c.job.Args, Env: environment(c.Exports), Dir: launch.Dir, Copy: c.Copy, Bind: c.job.Bind, Merged: streams.Merged}
	job := control.HubConfig{Area: area, Timeout: env.HostTimeout, Say: say, Handle: c.handle}
	for i, h := range c.Hosts {
		job.HostOf, job.Names = append(job.HostOf, slices.Repeat([]int32{int32(i)}, h.PEs)...), append(job.Names, h.Name)
	}
	c.hub = control.NewHub(job)
	if err := c.logIn(env); err != nil {
		c.hub.Fail(*failure.New(launch.StatusFailed, "%v", err))
	}
	jobControl := make(chan os.Signal, 8)
	signal.Notify(jobControl, syscall.SIGTSTP, syscall.SIGCONT)
	go c.suspendOn(jobControl)
	return c.hub.Ended()
}

func (c *coordinator) logIn(env config.Settings) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var executable []byte
	if c.Copy {
		var errSelf, errProgram error
		executable, errSelf = os.ReadFile(self)
		c.program, errProgram = os.ReadFile(c.job.Path)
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

// suspendOn has Ctrl-Z stop the PEs on all hosts and then this process, and fg continue them.
func (c *coordinator) suspendOn(signals chan os.Signal) {
	for sig := range signals {
		c.hub.Suspend(sig == syscall.SIGTSTP)
		if sig == syscall.SIGTSTP && len(signals) == 0 {
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // Go cannot give SIGTSTP its default action back
		}
	}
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
		// Package launch hears of a failed write in another way.
		w, _ := c.writers.LoadOrStore(m.Stream, c.streams.Open(m.Stream))
		if len(m.Piece) > 0 {
			_, _ = w.(io.Writer).Write(m.Piece)
		} else {
			_ = w.(io.Closer).Close()
		}
	}
	return nil
}

func (c *coordinator) Forward(sig syscall.Signal) { c.hub.Broadcast(signalName(unix.SignalName(sig))) }

func (c *coordinator) Interrupt(sig syscall.Signal, grace time.Duration) {
	c.hub.Interrupt(grace)
	c.Forward(sig)
}

func (c *coordinator) Stop(cause launch.Failure) []string {
	return c.hub.Stop(context.Background(), cause)
}

func (c *coordinator) Drain() error {
	lost := c.hub.Drain()
	for _, w := range c.writers.Range {
		_ = w.(io.Closer).Close() // a lost host may have left a line open
	}
	if lost != nil {
		return errors.New(lost[0].String())
	}
	return nil
}

func (c *coordinator) Close() {
	var logouts sync.WaitGroup
	for _, l := range c.logins {
		logouts.Go(func() { l.logOut(l.greeted.Load()) })
	}
	logouts.Wait()
}
