package cluster

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/launch"
)

// agent is pgasrun on one host of a job.
type agent struct {
	spoke   *control.Spoke
	host    *launch.Supervisor
	killPEs func()
	killed  chan struct{}
}

// The exit statuses by which a login tells the coordinator why it has ended.
const (
	statusGaveUp  = 123 // the coordinator was silent
	statusNoInput = 125 // nothing came from it at all
)

// RunAgent runs this host's PEs for the coordinator at the other end of standard input and
// output. However that connection ends, no PE outlives it. It returns the status to exit with.
func RunAgent(args []string) int {
	cancel := make(chan struct{})
	a := &agent{host: launch.NewSupervisor(cancel), killPEs: sync.OnceFunc(func() { close(cancel) }), killed: make(chan struct{})}
	fmt.Println(greetingPrefix + control.Version)
	var timeout time.Duration
	if _, err := fmt.Sscan(strings.Join(args, " "), &timeout); err != nil || timeout < config.MinHostTimeout {
		fmt.Fprintln(os.Stderr, "pgasrun:", AgentFlag, "is for pgasrun's own use: use -host")
		return launch.StatusUsage
	}
	a.spoke = control.NewSpoke(struct {
		io.ReadCloser
		io.Writer
	}{os.Stdin, os.Stdout}, timeout, a.handle)

	c, err := control.Ask[command](a.spoke, commandQuery{})
	if errors.Is(err, io.EOF) {
		return statusNoInput
	}
	if c.Copy {
		defer removeCopies(c)
	}
	if err == nil {
		a.run(c)
	}
	if errors.Is(a.spoke.Wait(), control.ErrSilent) {
		fmt.Fprintf(os.Stderr, "it ended its PEs after %v with no word from this pgasrun, as when that is stopped\n", timeout)
		return statusGaveUp
	}
	return 0
}

func (a *agent) run(c command) {
	job, refused := a.prepare(c)
	if refused != nil {
		a.spoke.Finish(refused)
		return
	}
	go func() {
		_ = a.spoke.Wait() // RunAgent looks at the reason
		a.killPEs()
	}()
	a.spoke.ServeUplink()
	a.host.Area, a.host.OnCleanExit = a.spoke.Area, a.spoke.Exited
	a.host.Streams = launch.Streams{Write: a.write, Merged: c.Merged}
	a.host.Run(job, a.spoke.Finish)
	close(a.killed)
	a.host.Drain()
	a.spoke.Close()
}

func (a *agent) handle(m control.Message) control.Message {
	switch m := m.(type) {
	case signalName:
		a.host.Signal(unix.SignalNum(string(m)))
	case control.Suspend:
		if m {
			a.host.Signal(syscall.SIGSTOP)
		} else {
			a.host.Signal(syscall.SIGCONT)
		}
	case control.Stop:
		a.killPEs()
		<-a.killed
	}
	return nil
}
