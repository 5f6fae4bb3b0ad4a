package launch

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/machine"
	"github.com/goshmem/goshmem/internal/settings"
)

const (
	checkEvery   = 25 * time.Millisecond // for deaths that no exit tells of
	signalGrace  = time.Second           // for PEs that handle a signal
	wrapperGrace = 50 * time.Millisecond // for a wrapper to tidy up after its PE
)

// supervisor is the state of one running job. Only Run's goroutine changes it.
type supervisor struct {
	Job
	area     *control.Area
	output   *output
	spawner  *spawner
	oomKills int // the machine's count when the job began

	processes []*os.Process // by rank; nil once it has exited
	running   int
	exits     chan exit

	unneeded int          // of the PEs that exited with 0, the one that left first, or -1
	vanished map[int]bool // wrapped PEs that were gone at the last check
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

	s := &supervisor{Job: j, output: newOutput(j), unneeded: -1, vanished: map[int]bool{}}
	if err := control.CheckPEs(j.PEs); err != nil {
		s.output.say(err.Error())
		return StatusUsage
	}
	env, err := settings.Read()
	if err == nil {
		err = s.prepare(env)
	}
	if err != nil {
		s.output.say(err.Error())
		return StatusFailed
	}
	defer s.area.Close()

	var monitor sync.WaitGroup
	stop := make(chan struct{})
	monitor.Go(func() { s.area.Monitor(env.Stall, j.reportRequests, stop, s.output.say) })
	result := s.supervise()
	s.killAll()
	close(stop)
	if !s.output.drain(j.signals, result.status) {
		os.Exit(result.status) // the monitor may be stuck writing too
	}
	monitor.Wait()
	return s.conclude(result, env)
}

func (s *supervisor) prepare(env settings.Settings) (err error) {
	if s.area, err = control.Create(s.PEs, env, s.signals != nil && machine.IsTerminal(syscall.Stderr)); err != nil {
		return err
	}
	if s.spawner, err = newSpawner(s.Job, s.area.File.File, s.output); err != nil {
		s.area.Close()
		return err
	}
	s.oomKills = machine.HostMemory.OOMKills()
	s.exits = make(chan exit, s.PEs)
	return nil
}

func (s *supervisor) conclude(result *outcome, env settings.Settings) int {
	if len(s.output.broken) > 0 && result.status == 0 {
		result = brokenOutput(<-s.output.broken)
	}
	if result.report != "" {
		s.output.say(result.report)
	}
	if err := s.area.Publish(env, s.output.say); err != nil {
		s.output.say(err.Error())
		return max(result.status, StatusFailed)
	}
	return result.status
}

// supervise starts the PEs and returns when all have exited or one event ends the job.
func (s *supervisor) supervise() *outcome {
	var timeout <-chan time.Time
	if s.Timeout > 0 {
		timeout = time.After(s.Timeout)
	}
	checks := time.Tick(checkEvery)
	starting := make(chan struct{})
	close(starting)

	for starting != nil || s.running > 0 {
		var result *outcome
		select {
		case <-starting:
			if result = s.startNext(); len(s.processes) == s.PEs {
				starting = nil
			}
		case e := <-s.exits:
			s.forget(e)
			result = s.judge(e)
		case <-checks:
			result = s.check()
		case <-timeout:
			result = failure(StatusTimedOut, "the job timed out after %v, here:\n%s", s.Timeout, s.area.Table(nil))
		case err := <-s.output.broken:
			result = brokenOutput(err)
		case sig := <-s.signals:
			result = s.interrupt(sig.(syscall.Signal))
		}
		if result != nil {
			return result
		}
	}
	if result := s.checkUnneeded(); result != nil {
		return result
	}
	return &outcome{}
}

func (s *supervisor) startNext() *outcome {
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
	return nil
}

func (s *supervisor) forget(e exit) {
	s.processes[e.rank] = nil
	s.running--
}

func brokenOutput(err error) *outcome {
	if errors.Is(err, syscall.EPIPE) {
		return &outcome{status: statusSignal + int(syscall.SIGPIPE)} // as after `| head`
	}
	return failure(StatusFailed, "cannot write the job's output: %v", err)
}

// interrupt passes a signal on and gives the PEs a moment to act on it.
func (s *supervisor) interrupt(sig syscall.Signal) *outcome {
	fromTerminal := sig == syscall.SIGINT && machine.InForeground()
	if fromTerminal && s.Debugger != nil {
		return nil // meant for the debugger
	}
	if !fromTerminal { // or else the PEs have had it already
		for rank := range s.processes {
			s.signal(rank, sig)
		}
	}
	s.awaitExits(time.After(signalGrace), s.signals)
	return &outcome{statusSignal + int(sig), fmt.Sprint("the job was ended by ", signalName(sig))}
}

// signal sends to a PE itself, even behind a wrapper, and reports whether it is.
func (s *supervisor) signal(rank int, sig syscall.Signal) (wrapped bool) {
	// Errors mean that the process is gone already.
	if pid, alive := s.area.Marked(rank); alive && pid > 0 {
		_ = syscall.Kill(pid, sig)
	} else if process := s.processes[rank]; process != nil && !s.area.Members[rank].Wrapped.Load() {
		_ = process.Signal(sig)
	}
	return s.area.Members[rank].Wrapped.Load()
}

func (s *supervisor) killAll() {
	anyWrapped := false
	for rank := range s.processes {
		anyWrapped = s.signal(rank, syscall.SIGKILL) || anyWrapped
	}
	s.spawner.close()
	if anyWrapped {
		s.awaitExits(time.After(wrapperGrace), nil)
	}
	for _, process := range s.processes {
		if process != nil {
			_ = process.Kill() // it may have just exited
		}
	}
	s.awaitExits(nil, nil)
}

func (s *supervisor) awaitExits(limit <-chan time.Time, impatience <-chan os.Signal) {
	for s.running > 0 {
		select {
		case e := <-s.exits:
			s.forget(e)
		case <-limit:
			return
		case <-impatience:
			return
		}
	}
}
