package launch

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/control/report"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/shm"
)

const (
	checkEvery   = 25 * time.Millisecond // for failures that no child's exit reveals
	wrapperGrace = 50 * time.Millisecond // for a wrapper to tidy up after its PE
)

// supervisor is the state of one running job. Only Run's goroutine changes it.
type supervisor struct {
	Job
	area     *shm.Area
	output   *output
	spawner  *spawner
	oomKills int // the machine's count when the job began

	processes []*os.Process // by rank; nil once it has exited, or on another host
	running   int
	exits     chan exit

	cleanExit int          // of the PEs that exited with 0, the one that finalized the fewest times, or -1
	vanished  map[int]bool // wrapped PEs that were gone at the last check

	sentinel *sentinel
	pending  map[pendingSignal]bool
	timeout  <-chan time.Time
	cutoff   *Failure // the signal or timeout after which output is no longer waited for
	warnings []string // to print before the cause

	// For one host of several: see Host.
	cancel      <-chan struct{}
	onCleanExit func(rank int)
}

type exit struct {
	rank  int
	state *os.ProcessState
}

// Run runs the job to its end and returns its status. No PE outlives the call.
func (j Job) Run() int {
	// A child's parent-death signal comes when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	s := newSupervisor(j, newOutput(j))
	env, status, err := s.createArea()
	if err != nil {
		return s.refuse(status, err)
	}
	if err := s.prepare(); err != nil {
		s.area.Close()
		return s.refuse(StatusFailed, err)
	}
	if j.signals != nil {
		s.sentinel = startSentinel()
	}

	stopMonitor, awaitMonitor := s.startMonitor()
	result := s.supervise()
	s.killAll()
	s.sentinel.stop()
	stopMonitor()
	drain := func() error {
		s.output.drain()
		return nil
	}
	return s.finish(result, env, drain, awaitMonitor)
}

func newSupervisor(j Job, out *output) *supervisor {
	s := &supervisor{
		Job: j, output: out, processes: make([]*os.Process, j.first),
		cleanExit: -1, onCleanExit: func(int) {}, vanished: map[int]bool{}, pending: map[pendingSignal]bool{},
	}
	if j.Timeout > 0 {
		s.timeout = time.After(j.Timeout)
	}
	return s
}

// createArea returns the settings, or else the status and the reason for refusing the job.
func (s *supervisor) createArea() (env config.Settings, status int, err error) {
	if err := shm.CheckPEs(s.PEs); err != nil {
		return env, StatusUsage, err
	}
	env, err = config.Read()
	if err == nil {
		err = report.StartTrace(env.Trace)
	}
	if err == nil {
		s.area, err = shm.Create(s.PEs, env, s.signals != nil && host.IsTerminal(syscall.Stderr))
	}
	return env, StatusFailed, err
}

func (s *supervisor) startMonitor() (stop, await func()) {
	var monitor sync.WaitGroup
	stopped := make(chan struct{})
	monitor.Go(func() { report.Monitor(s.area, s.reportRequests, stopped, s.output.say) })
	return func() { close(stopped) }, monitor.Wait
}

func (s *supervisor) prepare() (err error) {
	s.spawner, err = newSpawner(s.Job, s.area.File.File, s.output)
	if err != nil {
		return err
	}
	s.oomKills = host.System.OOMKills()
	s.exits = make(chan exit, s.PEs)
	return nil
}

// supervise starts the PEs and returns when all have exited or one event ends the job.
func (s *supervisor) supervise() *Failure {
	ticks := time.Tick(checkEvery)
	starting := make(chan struct{})
	close(starting)

	for starting != nil || s.running > 0 {
		var result *Failure
		var checks <-chan time.Time
		if starting != nil || s.needsChecks() {
			checks = ticks
		}
		select {
		case <-starting:
			result = s.startNext()
			if len(s.processes) == s.first+s.PEs {
				starting = nil
			}
		case e := <-s.exits:
			s.markExited(e)
			if sig, ok := s.jobWideSignal(e); ok {
				result = s.interrupt(sig)
			}
			if result == nil {
				result = s.checkExit(e)
			}
		case <-checks:
			s.forwardPending()
			result = s.poll()
		case <-s.timeout:
			result = s.timedOut()
		case <-s.cancel:
			result = &Failure{Status: StatusFailed}
		case err := <-s.output.broken:
			result = brokenOutput(err)
		case sig := <-s.userSignals:
			s.forward(sig.(syscall.Signal))
		case sig := <-s.signals:
			result = s.interrupt(sig.(syscall.Signal))
		}
		if result != nil {
			return result
		}
	}
	return cmp.Or(s.checkCleanExit(), completed)
}

// needsChecks is false once only an exit or a signal can matter, so that an idle job costs
// nothing. A PE that is wrapped says so before it joins, so Joined is read first.
func (s *supervisor) needsChecks() bool {
	for rank := s.first; rank < len(s.processes); rank++ {
		if !s.area.Joined(rank) || s.area.Wrapped(rank) {
			return true
		}
	}
	return len(s.pending) > 0 || s.cleanExit >= 0
}

func (s *supervisor) timedOut() *Failure {
	s.cutoff = failure.New(StatusTimedOut, "the job timed out after %v, here:\n%s", s.Timeout, report.Where(s.area))
	return s.cutoff
}

func (s *supervisor) startNext() *Failure {
	rank := len(s.processes)
	process, err := s.spawner.start(rank)
	if err != nil {
		return startFailure(rank, err)
	}
	s.processes = append(s.processes, process)
	s.running++
	go func() {
		state, _ := process.Wait() // fails only for a process that is not our child
		s.exits <- exit{rank, state}
	}()
	if err := s.spawner.program.check(); err != nil { // again, in case it changed before the exec
		return startFailure(rank, err)
	}
	return nil
}

func (s *supervisor) markExited(e exit) {
	s.processes[e.rank] = nil
	s.running--
}

func brokenOutput(err error) *Failure {
	if errors.Is(err, syscall.EPIPE) {
		return &Failure{Status: statusSignal + int(syscall.SIGPIPE)} // as after `| head`
	}
	return failure.New(StatusFailed, "cannot write the job's output: %v", err)
}

func (s *supervisor) killAll() {
	anyWrapped := false
	for rank := range s.processes {
		s.signal(rank, syscall.SIGKILL)
		anyWrapped = anyWrapped || s.area.Wrapped(rank)
	}
	s.spawner.close()
	if anyWrapped {
		s.awaitExits(time.After(wrapperGrace))
	}
	for _, process := range s.processes {
		if process != nil {
			_ = process.Kill() // it may have just exited
		}
	}
	s.awaitExits(nil)
}

func (s *supervisor) awaitExits(limit <-chan time.Time) {
	for s.running > 0 {
		select {
		case e := <-s.exits:
			s.markExited(e)
		case <-limit:
			return
		}
	}
}
