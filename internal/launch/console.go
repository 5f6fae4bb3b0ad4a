package launch

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/control/report"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/shm"
)

// A Console is the user's end of a job: its output, signals, timeout and reports. The
// PEs run under one [Supervisor] in this process, or under one on each of several hosts.
type Console struct {
	Area     *shm.Area       // from Open on
	Settings config.Settings // likewise
	Streams
	Warnings []string          // to print before the cause
	Lost     []failure.Failure // the hosts that were lost with some of their output
	OnCutoff func()            // if set, is told when a signal or the timeout comes as the job ends

	// Where each host has a console, another part monitors the job, and one console has its profile.
	Where     func() string // if set, asks that part for the table of all PEs
	NoProfile bool          // nor a trace

	job Job
	signalChannels
	timeout    <-chan time.Time
	cutoff     *failure.Failure // the signal or timeout after which output is no longer waited for
	monitoring sync.WaitGroup

	stdout, stderr *sink
	sources        [][2]source // by rank: for output and for error
	broken         chan error  // the first failed write
}

func newConsole(j Job, signals signalChannels) *Console {
	c := &Console{job: j, signalChannels: signals, broken: make(chan error, 1)}
	c.Streams = Streams{Write: c.write, Merged: j.Stdout == j.Stderr}
	c.stderr = newSink(j.Stderr, c.broken)
	c.stdout = c.stderr
	if !c.Merged {
		c.stdout = newSink(j.Stdout, c.broken)
	}
	if j.Timeout > 0 {
		c.timeout = time.After(j.Timeout)
	}
	return c
}

// Foreground returns a console on this process's standard streams and signals.
func (j Job) Foreground() *Console {
	j.Stdin, j.Stdout, j.Stderr = os.Stdin, os.Stdout, os.Stderr
	out, errOut := os.Stdout.Stat()
	other, errOther := os.Stderr.Stat()
	if errOut == nil && errOther == nil && os.SameFile(out, other) {
		j.Stdout = j.Stderr
	}
	c := newConsole(j, newSignalChannels())
	c.catch()
	return c
}

// Open makes the area. If it cannot, it says why, and returns the status to exit with.
func (c *Console) Open() (status int) {
	status, err := StatusUsage, shm.CheckPEs(c.job.PEs)
	if err == nil {
		status = StatusFailed
		c.Settings, err = config.Read()
	}
	if c.NoProfile {
		c.Settings.Profile, c.Settings.Trace = false, ""
	}
	if err == nil {
		err = report.StartTrace(c.Settings.Trace)
	}
	if err == nil {
		c.Area, err = shm.Create(c.job.PEs, c.Settings, c.signals != nil && host.IsTerminal(syscall.Stderr))
	}
	if err != nil {
		c.flush(func() { c.Say(err.Error()) }, c.stderr)
		return status
	}
	c.sources = make([][2]source, c.job.PEs)
	for rank := 0; c.job.Tag && rank < c.job.PEs; rank++ {
		tag := fmt.Sprintf("[%d] ", rank)
		c.sources[rank] = [2]source{{tag: tag}, {tag: tag}}
	}
	return 0
}

func (c *Console) write(stream Stream, text []byte) {
	if stream == ownMessages {
		c.Say(string(text))
		return
	}
	from, to := &c.sources[stream.Rank][0], c.stdout
	if stream.Stderr {
		from, to = &c.sources[stream.Rank][1], c.stderr
	}
	if len(text) > 0 {
		to.write(from, text)
	} else {
		to.end(from)
	}
}

// Say prints a message of the launcher's own.
func (c *Console) Say(text string) { c.stderr.write(&source{}, []byte(diag.Prefix+text+"\n")) }

// Notify is Say for a caller that must not block. It may not follow Finish.
func (c *Console) Notify(text string) { c.monitoring.Go(func() { c.Say(text) }) }

func (c *Console) startMonitor() (stop func()) {
	stopped := make(chan struct{})
	if c.Where == nil {
		c.Where = func() string { return report.Where(c.Area) }
		c.monitoring.Go(func() { report.Monitor(c.Area, c.reportRequests, stopped, c.Say) })
	}
	return func() { close(stopped) }
}

func (c *Console) timedOut() *failure.Failure {
	c.cutoff = failure.New(StatusTimedOut, "the job timed out after %v, here:\n%s", c.job.Timeout, c.Where())
	return c.cutoff
}

// Await passes signals on to PEs that run elsewhere, until one event ends the job. The
// first signal to end it sets the status, whatever happens in the grace period.
func (c *Console) Await(ended <-chan failure.Failure, forward func(syscall.Signal)) *failure.Failure {
	defer c.startMonitor()()
	for {
		select {
		case cause := <-ended:
			return cmp.Or(c.cutoff, &cause)
		case <-c.timeout:
			if c.cutoff != nil {
				return c.cutoff
			}
			return c.timedOut()
		case err := <-c.broken:
			if c.cutoff == nil {
				return brokenOutput(err)
			}
		case sig := <-c.userSignals:
			forward(sig.(syscall.Signal))
		case sig := <-c.signals:
			c.cutoff = cmp.Or(c.cutoff, EndedBy(sig.(syscall.Signal)))
			forward(sig.(syscall.Signal))
		}
	}
}
