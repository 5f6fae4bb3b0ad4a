package cluster

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/agent"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/launch"
)

// remote is the agent that a login starts.
type remote struct{ *agent.Agent }

// The exit statuses by which a login tells the coordinator why it has ended.
const (
	statusGaveUp  = 123 // the coordinator was silent
	statusNoInput = 125 // nothing came from it at all
)

// RunAgent runs this host's PEs for the coordinator at the other end of standard input and
// output. However that connection ends, no PE outlives it. It returns the status to exit with.
func RunAgent(args []string) int {
	host := launch.NewSupervisor()
	signals := host.CatchSignals()
	fmt.Println(greetingPrefix + control.Version)
	var timeout time.Duration
	if _, err := fmt.Sscan(strings.Join(args, " "), &timeout); err != nil || timeout < config.MinHostTimeout {
		fmt.Fprintln(os.Stderr, "pgasrun:", AgentFlag, "is for pgasrun's own use: use -host")
		return launch.StatusUsage
	}
	a := remote{agent.New(host, struct {
		io.ReadCloser
		io.Writer
	}{os.Stdin, os.Stdout}, timeout, func(control.Message) {})}
	go func() { // so all hosts get their grace period when a scheduler signals the agents, as Slurm does a job's steps
		for sig := range signals {
			a.Raise(sig.(syscall.Signal))
		}
	}()

	c, err := control.Ask[command](a.Spoke, commandQuery{})
	if errors.Is(err, io.EOF) {
		return statusNoInput
	}
	if c.Copy {
		defer removeCopies(c)
	}
	if err == nil {
		a.run(c, host)
	}
	if errors.Is(a.Wait(), control.ErrSilent) {
		fmt.Fprintf(os.Stderr, "it ended its PEs after %v with no word from this pgasrun, as when that is stopped\n", timeout)
		return statusGaveUp
	}
	return 0
}

func (a remote) run(c command, host *launch.Supervisor) {
	job, refused := a.prepare(c)
	if refused != nil {
		a.Finish(refused)
		return
	}
	host.Streams = launch.Streams{Write: a.write, Merged: c.Merged}
	a.Run(job)
	host.Drain()
	a.Close()
}
