package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
)

const (
	checkEvery   = 25 * time.Millisecond // for failures that no child's exit reveals
	statusGrace  = time.Second           // for a wrapper to pass on its PE's true status
	wrapperGrace = 50 * time.Millisecond // for a wrapper to tidy up after its PE
)

// A Supervisor runs the PEs that its console's area places on this host.
// Other goroutines than Run's may call only Signal and Kill.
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
	oomKills int // the count when the job began

	running   int
	endedWell bool
	exits     chan *child
	cleanExit *child // of the PEs that exited with 0, the one that finalized the fewest times

	sentinel *sentinel
	orphans  <-chan os.Signal // nil unless this is process 1

	mu       sync.Mutex                         // Run's goroutine needs none to read children
	children []*child                           // those that have started
	served   map[syscall.Signal]map[*child]bool // for each signal to forward, those that have had its latest
}

// A child is the process that was started for a PE: the PE itself, or its wrapper.
type child struct {
	*exec.Cmd
	rank     int
	exited   bool
	vanished time.Duration // in whole checks, for a wrapper whose PE is gone
}

func (c *child) status() syscall.WaitStatus { return c.ProcessState.Sys().(syscall.WaitStatus) }

// NewSupervisor is for one host of several. It gets no signals but by Signal and CatchSignals.
func NewSupervisor() *Supervisor {
	return newSupervisor(&Console{signalChannels: newSignalChannels()})
}

func newSupervisor(c *Console) *Supervisor {
	ctx, kill := context.WithCancel(context.Background())
	return &Supervisor{Console: c, Kill: kill, cancel: ctx.Done(), served: map[syscall.Signal]map[*child]bool{}}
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
	s.exits, s.oomKills = make(chan *child, len(s.spawner.ranks)), host.System.OOMKills()
	result := s.supervise() // before the warnings are read
	s.endedWell = result == nil
	ended(result, s.Warnings...)
	s.killAll()
}

// Drain follows Run, and relays the rest of the PEs' output. It warns of processes left behind
// only if all PEs here ended well, since a killed PE could not wait for its children.
func (s *Supervisor) Drain() {
	if cut := s.drain(filterGrace); cut != nil && s.endedWell {
		s.Write(ownMessages, fmt.Appendf(nil, "warning: %s left a process behind, whose further output is lost: wait for it, or redirect its standard output and error", diag.Ranks(cut)))
	}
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
		s.forwardPending() // after needsChecks, so that it misses no PE that has just joined
		select {
		case <-starting:
			result = s.startNext()
			if len(s.children) == len(s.spawner.ranks) {
				starting = nil
			}
		case c := <-s.exits:
			s.markExited(c)
			if result = s.checkJobWideSignal(c); result == nil {
				result = s.checkExit(c)
			}
		case <-checks:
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
			s.Signal(sig.(syscall.Signal))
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
	return s.cleanExit != nil || slices.ContainsFunc(s.children, func(c *child) bool { return !s.Area.Joined(c.rank) || s.isWrapper(c) })
}

func (s *Supervisor) isWrapper(c *child) bool { return s.Area.Wrapped(c.rank) }

func (s *Supervisor) startNext() *failure.Failure {
	rank := s.spawner.ranks[len(s.children)]
	cmd, err := s.spawner.start(rank)
	if err != nil {
		return startFailure(rank, err)
	}
	c := &child{Cmd: cmd, rank: rank}
	s.mu.Lock()
	s.children = append(s.children, c)
	s.mu.Unlock()
	s.running++
	go func() {
		_ = c.Wait() // checkExit looks at the status
		s.exits <- c
	}()
	if err := s.spawner.program.check(); err != nil { // again, in case it changed before the exec
		return startFailure(rank, err)
	}
	return nil
}

func (s *Supervisor) markExited(c *child) {
	c.exited = true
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
	for _, c := range s.children {
		s.signal(c, syscall.SIGKILL)
	}
	s.spawner.close()
	if slices.ContainsFunc(s.children, s.isWrapper) {
		s.awaitExits(time.After(wrapperGrace))
	}
	for _, c := range s.children {
		_ = c.Process.Kill() // it may have exited
	}
	s.awaitExits(nil)
}

func (s *Supervisor) awaitExits(limit <-chan time.Time) {
	for s.running > 0 {
		select {
		case c := <-s.exits:
			s.markExited(c)
		case <-limit:
			return
		}
	}
}
