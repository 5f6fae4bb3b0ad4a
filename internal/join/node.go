package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/agent"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/control/mtls"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/launch"
)

// A node is this process's part in the job. Whatever makes it want to end the job, it
// only tells the server, and then prints the verdict like all the others.
type node struct {
	config.Join
	dialer  dialer
	console *launch.Console
	host    *launch.Supervisor
	server  *server // on node 0

	agent   atomic.Pointer[agent.Agent] // once it is connected
	verdict atomic.Pointer[verdict]

	wish     atomic.Pointer[failure.Failure] // the node's own first reason to end the job
	quitting context.Context
	cancel   func()

	turns turns
}

// Run runs this host's share of a job in the foreground, as the environment says, and returns the
// status to exit with. Unless the job's PEs are counted, each node has one.
func Run(job launch.Job, counted bool) (status int) {
	settings, err := readSettings(&job, counted)
	if err != nil {
		diag.Say(err.Error())
		return launch.StatusUsage
	}
	n := &node{Join: settings, console: job.Foreground(), host: launch.NewSupervisor()}
	n.console.Where, n.console.NoProfile, n.host.Streams = n.where, n.Node != 0, n.console.Streams
	if status := n.console.Open(); status != 0 {
		return status
	}
	name, _ := os.Hostname() // reports do without
	n.dialer = dialer{address: n.Address, tls: tlsConfig(n.Secret), greeting: greeting{control.Version, n.Node, n.Nodes, job.PEs, name, rand.Uint64()}}
	n.quitting, n.cancel = context.WithCancel(context.Background())
	if n.Node == 0 {
		n.server = newServer(n.Join, &n.dialer, n.console)
		defer n.server.wait()
	}

	var v verdict
	over := make(chan failure.Failure)
	go func() {
		defer close(over)
		job.Stdin = os.Stdin
		v = n.run(job)
	}()
	if cause := n.console.Await(over, n.forward); cause.Status != 0 {
		if cause.Detail == "" { // which would leave the other nodes with nothing to say
			cause.Detail = "the reader of the job's output has gone"
		}
		n.quit(*cause)
	}
	<-n.console.Watch(func() { <-over })
	n.console.Warnings = v.Warnings
	return n.console.Finish(&v.Cause, n.host.Drain)
}

func readSettings(job *launch.Job, counted bool) (config.Join, error) {
	j, err := config.ReadJoin()
	config.UnsetJoin()
	if !counted {
		job.PEs = j.Nodes
	}
	switch settings, _ := config.Read(); { // a bad setting is reported later
	case err != nil:
	case job.PEs < j.Nodes:
		err = fmt.Errorf("%d nodes need at least as many PEs, and the job has %d: its count is the total of all nodes", j.Nodes, job.PEs)
	case settings.Simulate > 1 && j.Nodes > 1:
		err = fmt.Errorf("-simulate and %s are for one machine: leave them out of a job of %d nodes", config.SimulateVar, j.Nodes)
	}
	return j, err
}

// run joins the job, and returns once its PEs here are gone and its end is known.
func (n *node) run(job launch.Job) verdict {
	stopReminding := n.remind()
	stream, address, refusal := n.connect()
	if refusal != nil {
		stopReminding()
		return verdict{Cause: *refusal}
	}
	settings := n.console.Settings
	a := agent.New(n.host, stream, settings.HostTimeout, n.handle)
	n.agent.Store(a)
	context.AfterFunc(n.quitting, func() {
		a.Send(quitting(*n.wish.Load()))
		a.LimitSilence(control.SuspectAfter)
	})
	err := a.Start(settings, address)
	stopReminding()
	if err == nil {
		launch.OnJobControl(n.suspend)
		a.Run(job)
	} else if !errors.Is(err, control.ErrEnded) {
		a.Finish(failure.New(launch.StatusFailed, "%v", err))
	}

	lost := explain(a.Loss(nodeName(0)))
	cause := cmp.Or(n.wish.Load(), &lost)
	return *cmp.Or(n.verdict.Load(), &verdict{Cause: *cause})
}

// connect returns the stream to the hub, and this host's address on it if that is known.
func (n *node) connect() (stream io.ReadWriteCloser, address string, refusal *failure.Failure) {
	if n.server != nil {
		stream, refusal = n.server.start()
		return stream, "", refusal
	}
	switch conn, a, err := n.dialer.dial(n.quitting); {
	case errors.Is(err, mtls.ErrStranger):
		return nil, "", failure.New(launch.StatusFailed, "what answers at %s does not have this node's %s: give all nodes the same, and check that the address is node 0's", n.Address, config.SecretVar)
	case err != nil:
		return nil, "", n.wish.Load()
	case a.refusal.Status != 0:
		return nil, "", &a.refusal
	default:
		n.console.Settings.HostTimeout = a.hostTimeout
		_ = os.Setenv(config.HostTimeoutVar, a.hostTimeout.String()) // for the PEs; fails only for a malformed name
		return conn, conn.LocalAddr().(*net.TCPAddr).IP.String(), nil
	}
}

// quit asks for the end of the job, or gives up dialling.
func (n *node) quit(cause failure.Failure) {
	n.wish.CompareAndSwap(nil, &cause)
	n.cancel()
}

// remind says once whom the node waits for, and quits when the time to join is up.
func (n *node) remind() (stop func()) {
	stopped, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for reminder, deadline := time.After(patience), time.After(n.Timeout); ; {
			select {
			case <-stopped:
				return
			case <-reminder:
				if whom := n.awaited(); whom != "" && n.Timeout > patience {
					n.console.Notify(fmt.Sprintf("%s is waiting for %s, for up to %v", nodeName(n.Node), whom, n.Timeout))
				}
			case <-deadline:
				if whom := n.awaited(); whom != "" {
					n.quit(*failure.New(launch.StatusFailed, "waited %v in vain for %s: start all %d nodes with one address and secret, "+
						"and all again if their job has ended, or raise %s", n.Timeout, whom, n.Nodes, config.JoinTimeoutVar))
				}
			}
		}
	}()
	return func() {
		close(stopped)
		<-done
	}
}

// awaited names the nodes that have yet to come, if any.
func (n *node) awaited() string {
	if a := n.agent.Load(); a != nil {
		absent, _ := control.Ask[string](a.Spoke, absentQuery{}) // run reports a loss
		return absent
	}
	if n.server != nil { // it is about to connect
		return n.server.absent()
	}
	whom := nodeName(0) + " at " + n.Address
	if err := n.dialer.lastErr.Load(); err != nil {
		whom += fmt.Sprintf(" (%v)", *err)
	}
	return whom
}

func (n *node) where() string {
	if a := n.agent.Load(); a != nil {
		reply, _ := a.Call(whereQuery{}, 3*control.ReplyLimit) // the report does without
		if table, ok := reply.(string); ok {
			return table
		}
	}
	return "    not known, since node 0 does not answer at " + n.Address
}

func (n *node) handle(m control.Message) {
	switch m := m.(type) {
	case notice:
		n.console.Notify(string(m))
	case verdict:
		n.verdict.Store(&m)
	}
}
