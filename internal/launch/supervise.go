package launch

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/host"
)

const (
	checkEvery   = 25 * time.Millisecond // for failures that no child's exit reveals
	wrapperGrace = 50 * time.Millisecond // for a wrapper to tidy up after its PE
)

// A Supervisor runs the PEs that its console's area places on this host.
// Only Run's goroutine changes it.
//
// On one host of several, the user's console is elsewhere. This one then has only
// signals, and the Area and Streams that its owner fills in.
type Supervisor struct {
	*Console

	// OnCleanExit, if set, names a PE that has exited with 0. Peers on other hosts may yet call Init and need it.
	OnCleanExit func(rank int)

	// Kill has Run kill the PEs, now or as soon as it is called.
	Kill   func()
	cancel <-chan struct{}

	output
	spawner  *spawner
	oomKills int // the machine's count when the job began

	processes []*os.Process // by rank; nil once it has exited, or on another host
	running   int
	exits     chan exit

	cleanExit int          // of the PEs that exited with 0, the one that finalized the fewest times, or -1
	vanished  map[int]bool // wrapped PEs that were gone at the last check

	sentinel *sentinel
	pending  map[pendingSignal]bool
	orphans  <-chan os.Signal // nil unless this is process 1
}

type exit struct {
	rank  int
	state *os.ProcessState
}

// NewSupervisor is for one host of several. It gets no signals but by Signal and CatchSignals.
func NewSupervisor() *Supervisor {
	cancel := make(chan struct{})
	return &Supervisor{Console: &Console{signalChannels: newSignalChannels()}, Kill: sync.OnceFunc(func() { close(cancel) }), cancel: cancel}
}

// Run starts this host's PEs of j, and returns when none is left. It calls ended as soon
// as one has failed, or with nil when all have ended well.
func (s *Supervisor) Run(j Job, ended func(f *failure.Failure, warnings ...string)) {
	// A child's parent-death signal comes when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	var err error
	s.to = s.Streams
	if s.spawner, err = newSpawner(j, s.Area, &s.output); err != nil {
		ended(failure.New(StatusFailed, "%v", err))
		return
	}
	if s.signals != nil {
		s.sentinel = startSentinel()
		defer func() { s.sentinel.stop() }() // it may be replaced
		s.orphans = watchOrphans()
	}
	s.processes, s.exits = make([]*os.Process, s.spawner.ranks[0]), make(chan exit, len(s.spawner.ranks))
	s.cleanExit, s.vanished, s.pending = -1, map[int]bool{}, map[pendingSignal]bool{}
	s.oomKills = host.System.OOMKills()
	result := s.supervise() // before the warnings are read
	ended(result, s.Warnings...)
	s.killAll()
}

// supervise starts the PEs and returns when one event ends the job, or with nil when all have ended well.
func (s *Supervisor) supervise() *failure.Failure {
	ticks := time.Tick(checkEvery)
	starting := make(chan struct{})
	close(starting)

	for starting != nil || s.running > 0 {
		var result *failure.Failure
		var checks <-chan time.Time
		if starting != nil || s.needsChecks() {
			checks = ticks
		}
		select {
		case <-starting:
			result = s.startNext()
			if len(s.processes) > s.spawner.ranks[len(s.spawner.ranks)-1] {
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
		case <-s.orphans:
			s.reapOrphans()
		case <-s.timeout:
			result = s.timedOut()
		case <-s.cancel:
			result = &failure.Failure{Status: StatusFailed}
		case err := <-s.broken:
			result = brokenOutput(err)
		case sig := <-s.userSignals:
			s.forward(sig)
		case sig := <-s.signals:
			result = s.interrupt(sig.(syscall.Signal))
		}
		if result != nil {
			return result
		}
	}
	return s.checkCleanExit()
}

// needsChecks is false once only an exit or a signal can matter, so that an idle job costs
// nothing. A PE that is wrapped says so before it joins, so Joined is read first.
func (s *Supervisor) needsChecks() bool {
	for _, rank := range s.spawner.ranks {
		if !s.Area.Joined(rank) || s.Area.Wrapped(rank) {
			return true
		}
	}
	return len(s.pending) > 0 || s.cleanExit >= 0
}

func (s *Supervisor) startNext() *failure.Failure {
	next, _ := slices.BinarySearch(s.spawner.ranks, len(s.processes))
	rank := s.spawner.ranks[next]
	s.processes = append(s.processes, make([]*os.Process, rank-len(s.processes))...) // those between are on other hosts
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

func (s *Supervisor) markExited(e exit) {
	s.processes[e.rank] = nil
	s.running--
	s.reapOrphans() // any that this one hid
}

func brokenOutput(err error) *failure.Failure {
	if errors.Is(err, syscall.EPIPE) {
		return &failure.Failure{Status: statusSignal + int(syscall.SIGPIPE)} // as after `| head`
	}
	return failure.New(StatusFailed, "cannot write the job's output: %v", err)
}

func (s *Supervisor) killAll() {
	anyWrapped := false
	for rank := range s.processes {
		s.signal(rank, syscall.SIGKILL)
		anyWrapped = anyWrapped || s.Area.Wrapped(rank)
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

func (s *Supervisor) awaitExits(limit <-chan time.Time) {
	for s.running > 0 {
		select {
		case e := <-s.exits:
			s.markExited(e)
		case <-limit:
			return
		}
	}
}
