package cluster

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/cmd/pgasrun/internal/hostlist"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/host"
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
func Run(job launch.Job, o Options) int {
	c := &coordinator{Options: o, job: job, ended: make(chan launch.Result, 1), stop: make(chan struct{})}
	c.changed.L = &c.mu
	return job.Coordinate(c)
}

// coordinator is the launch.Cluster of hosts that are reached by ssh.
type coordinator struct {
	Options
	job     launch.Job
	area    *shm.Area
	stdin   *os.File
	streams launch.Streams

	ended chan launch.Result
	over  atomic.Bool // ended has been given its one result

	stop      chan struct{}  // closed by Stop
	areaUsers sync.WaitGroup // the goroutines that Stop waits for
	logins    sync.WaitGroup

	mu          sync.Mutex
	changed     sync.Cond // a host's phase, or its answer to a query
	hosts       []*remote
	started     bool
	interrupted bool
	stopping    bool
	allEnded    bool
	lostOutput  error            // of the first host that was lost after its PEs had ended
	held        []syscall.Signal // those that came before the start
	diagnostics []string
	query       snapshotQuery
	pe0         []shm.Snapshot // from the allgather in progress
	watchesExit bool
}

// remote is the coordinator's record of one host. The coordinator's mutex guards all but the login.
type remote struct {
	*login
	phase         phase
	writers       map[launch.Stream]io.WriteCloser
	inputTaken    chan struct{}
	answered      snapshotQuery
	contributions [][]byte // to the allgather in progress
	cleanExit     int      // see launch.Host; or -1
}

// A phase is how far a host has come. It only rises.
type phase int

const (
	loggingIn phase = iota
	isReady
	running
	hasEnded
	hasStopped
	hasDrained
	gone
)

// pieceSize is the most that one message carries of a program or of input.
const pieceSize = 256 << 10

// elsewhere is the host number of the coordinator's area, which no PE has.
const elsewhere = -1

func (c *coordinator) Start(area *shm.Area, env config.Settings, stdin *os.File, streams launch.Streams) <-chan launch.Result {
	c.area, c.stdin, c.streams = area, stdin, streams
	p := plan{
		Args: c.job.Args, Env: environment(c.Exports), Dir: launch.Dir, Copy: c.Copy,
		Bind: c.job.Bind, Merged: streams.Merged, Interactive: area.Interactive, Journalled: area.Journalled,
	}
	_, _ = rand.Read(p.Secret[:]) // never fails
	for i, h := range c.Hosts {
		p.Names = append(p.Names, h.Name)
		p.HostOf = append(p.HostOf, slices.Repeat([]int32{int32(i)}, h.PEs)...)
	}
	area.Place(p.HostOf, p.Names, elsewhere)
	area.OpenUplink(p.Secret, 0, "")
	c.areaUsers.Go(func() { area.ServeRefreshes(c.refresh) })

	c.mu.Lock() // so that no host seems the last to be ready
	defer c.mu.Unlock()
	if err := c.logIn(p, env); err != nil {
		c.end(launch.Result{Status: launch.StatusFailed, Report: err.Error()})
	}
	return c.ended
}

func (c *coordinator) logIn(p plan, env config.Settings) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var executable, program []byte
	if c.Copy {
		var errSelf, errProgram error
		executable, errSelf = os.ReadFile(self)
		program, errProgram = os.ReadFile(c.job.Path)
		if err := cmp.Or(errSelf, errProgram); err != nil {
			return fmt.Errorf("-copy needs to read pgasrun and the program: %w", err)
		}
		p.ProgramSize = len(program)
	}
	for i, h := range c.Hosts {
		script := runScript(self, env.HostTimeout)
		if c.Copy {
			script = copyScript(len(executable), env.HostTimeout)
		}
		l, err := startLogin(h.Name, loginCommand(env.SSH, h.Name, script), env.HostTimeout)
		if err != nil {
			return err
		}
		p.Host = i
		l.send(p)
		for piece := range slices.Chunk(program, pieceSize) {
			l.send(programPiece(piece))
		}
		r := &remote{login: l, writers: map[launch.Stream]io.WriteCloser{}, inputTaken: make(chan struct{}, 1), cleanExit: -1}
		c.hosts = append(c.hosts, r)
		c.logins.Go(func() { c.serve(r, executable) })
	}
	return nil
}

// serve handles one host's messages, and ends its login.
func (c *coordinator) serve(r *remote, executable []byte) {
	r.greet(executable)
	if r.greeted {
		for m := r.receive(); m != nil; m = r.receive() {
			c.mu.Lock()
			c.handle(r, m)
			c.mu.Unlock()
		}
	}
	if errors.Is(r.err, errLoggedOut) {
		r.logOut()
		return
	}
	result := r.explain(c.Copy)

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range r.writers {
		go func() { _ = w.Close() }() // it waits for the reader, and never fails
	}
	switch {
	case r.phase == hasDrained, c.stopping && r.phase < running: // nothing is lost
	case r.phase >= hasEnded && c.over.Load():
		c.lostOutput = cmp.Or(c.lostOutput, errors.New(result.Report))
	case c.interrupted || c.stopping || c.over.Load():
		c.note(result.Report)
	default:
		c.end(result)
	}
	c.advance(r, gone)
}

// handle must not block, since it holds the mutex.
func (c *coordinator) handle(r *remote, m message) {
	switch m := m.(type) {
	case clockQuery:
		r.send(clockReading(host.Now()))
	case ready:
		c.advance(r, isReady)
	case text:
		c.write(r, m)
	case inputTaken:
		r.inputTaken <- struct{}{}
	case gathered:
		c.gather(r, m)
	case viewQuery:
		c.useArea(func() {
			c.area.Refresh()
			r.send(view(c.area.Snapshots(nil)))
		})
	case snapshots:
		if !c.stopping {
			c.area.Restore(m.PEs)
		}
		r.answered = m.Query
		c.changed.Broadcast()
	case cleanExit:
		c.watchCleanExit(r, int(m))
	case launch.Result:
		c.hostEnded(r, m)
	case journal:
		c.area.RestoreJournal(m.Rank, m.Bytes) // Stop waits for these
	case stopped:
		c.advance(r, hasStopped)
	case drained:
		c.advance(r, hasDrained)
	}
}

func (c *coordinator) hostEnded(r *remote, result launch.Result) {
	for _, text := range result.Diagnostics {
		c.note(text)
	}
	if !result.Completed && !c.interrupted {
		result.Report = locate(result.Report, r.host, c.Hosts)
		c.end(result)
	}
	if r.phase == running { // or else it has refused the plan
		c.advance(r, hasEnded)
	}
}

// advance moves a host on, and the job with it once all have come so far.
func (c *coordinator) advance(r *remote, to phase) {
	r.phase = to
	c.changed.Broadcast()
	switch {
	case to == isReady && c.all(isReady) && len(c.hosts) == len(c.Hosts) && !c.stopping && !c.over.Load():
		c.startPEs()
	case c.started && !c.allEnded && c.all(hasEnded):
		c.allEnded = true
		c.useArea(func() {
			c.checkCleanExits()
			c.end(launch.Result{Completed: true})
		})
	}
}

func (c *coordinator) all(atLeast phase) bool {
	return !slices.ContainsFunc(c.hosts, func(r *remote) bool { return r.phase < atLeast })
}

func (c *coordinator) startPEs() {
	c.started = true
	for _, r := range c.hosts {
		r.phase = max(r.phase, running)
		r.send(start{})
	}
	for _, sig := range c.held {
		c.signal(sig)
	}
	go c.hosts[0].sendInput(c.stdin)
}

// end gives the job's result, unless it has one.
func (c *coordinator) end(result launch.Result) {
	over := c.over.Swap(true)
	if !over {
		c.ended <- result
	}
}

// note adds a diagnostic, which several hosts may give.
func (c *coordinator) note(text string) {
	if !slices.Contains(c.diagnostics, text) {
		c.diagnostics = append(c.diagnostics, text)
	}
}

// useArea runs f on a goroutine, unless the area may soon be closed.
func (c *coordinator) useArea(f func()) {
	if !c.stopping {
		c.areaUsers.Go(f)
	}
}

// broadcast sends to the hosts that have been told to start.
func (c *coordinator) broadcast(m message) {
	for _, r := range c.hosts {
		if running <= r.phase && r.phase < gone {
			r.send(m)
		}
	}
}

func (c *coordinator) signal(sig syscall.Signal) { c.broadcast(signalName(unix.SignalName(sig))) }

func (c *coordinator) Forward(sig syscall.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.started {
		c.signal(sig)
	} else if !slices.Contains(c.held, sig) {
		c.held = append(c.held, sig)
	}
}

func (c *coordinator) Interrupt(sig syscall.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interrupted = true
	if c.started {
		c.signal(sig)
	} else {
		c.end(launch.Result{})
	}
}

func (c *coordinator) Stop() []string {
	c.mu.Lock()
	c.stopping = true
	close(c.stop)
	c.broadcast(kill{})
	c.changed.Broadcast()
	for c.started && !c.all(hasStopped) {
		c.changed.Wait()
	}
	diagnostics := slices.Clone(c.diagnostics)
	c.mu.Unlock()

	c.area.CloseUplink()
	c.areaUsers.Wait()
	return diagnostics
}

func (c *coordinator) Drain() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.started && !c.all(hasDrained) {
		c.changed.Wait()
	}
	return c.lostOutput
}

var errLoggedOut = errors.New("the job is over")

func (c *coordinator) Close() {
	for _, r := range c.hosts {
		r.end(errLoggedOut)
	}
	c.logins.Wait()
}
