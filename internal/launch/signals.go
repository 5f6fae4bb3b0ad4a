package launch

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/control/failure"
)

var endingSignals = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}

// Schedulers and timeout(1) signal several of a job's processes, one by one, and
// some of them twice.
const (
	signalSkew   = 50 * time.Millisecond  // how much later than a PE the supervisor may be signalled
	SignalRepeat = 250 * time.Millisecond // a repeat within this is the same request
)

// signalChannels receive this process's signals. All are nil for a job that
// is not in the foreground.
type signalChannels struct {
	signals        chan os.Signal // those that end the job
	userSignals    chan os.Signal // those that are only forwarded
	reportRequests chan os.Signal
}

func newSignalChannels() signalChannels {
	return signalChannels{make(chan os.Signal, 2), make(chan os.Signal, 8), make(chan os.Signal, 1)}
}

// CatchSignals takes over this process's signals. Those that end the job are the caller's to pass to Signal.
func (s *Supervisor) CatchSignals() (ending <-chan os.Signal) {
	in := s.signalChannels
	in.signals = make(chan os.Signal, cap(in.signals))
	in.catch()
	return in.signals
}

func (in signalChannels) catch() {
	for _, sig := range endingSignals {
		if sig != syscall.SIGHUP || !signal.Ignored(sig) { // respect nohup
			signal.Notify(in.signals, sig)
		}
	}
	signal.Notify(in.userSignals, syscall.SIGUSR1, syscall.SIGUSR2)
	signal.Notify(in.reportRequests, syscall.SIGUSR1)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the write fails instead
}

// OnJobControl has Ctrl-Z call suspend(true) and then stop this process, and fg call suspend(false).
func OnJobControl(suspend func(bool)) {
	if os.Getpid() == 1 { // which cannot stop itself, and has no shell to continue it
		return
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTSTP, syscall.SIGCONT)
	go func() {
		for sig := range signals {
			suspend(sig == syscall.SIGTSTP)
			if sig == syscall.SIGTSTP && len(signals) == 0 {
				_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // Go cannot give SIGTSTP its default action back
			}
		}
	}()
}

// Signal has the effect of a signal to this process. Like one, it may be merged with another.
func (in signalChannels) Signal(sig syscall.Signal) {
	to := in.userSignals
	if slices.Contains(endingSignals, sig) {
		to = in.signals
	}
	select {
	case to <- sig:
	default:
	}
}

// A marker follows signals through their queue, and is closed when it leaves.
type marker chan struct{}

func (marker) Signal()        {}
func (marker) String() string { return "marker" }

// FlushSignals returns once the signals that are only forwarded have been, or else when the context ends.
func (in signalChannels) FlushSignals(ctx context.Context) {
	m := make(marker)
	select {
	case in.userSignals <- m:
	case <-ctx.Done():
	}
	select {
	case <-m:
	case <-ctx.Done():
	}
}

// A pendingSignal is a user signal that has yet to be forwarded to one PE.
type pendingSignal struct {
	rank int
	sig  syscall.Signal
}

func (s *Supervisor) forward(queued os.Signal) {
	sig, isSignal := queued.(syscall.Signal)
	if !isSignal {
		close(queued.(marker))
		return
	}
	for _, rank := range s.spawner.ranks {
		s.pending[pendingSignal{rank, sig}] = true
		if sig == syscall.SIGCONT {
			delete(s.pending, pendingSignal{rank, syscall.SIGSTOP})
		}
	}
	s.forwardPending()
}

// forwardPending holds a signal back until its PE has joined. Before that it could
// hit a wrapper, or a Go runtime that has no handlers yet, and would kill either. To stop
// or continue a PE, it need only have started.
func (s *Supervisor) forwardPending() {
	for p := range s.pending {
		isJobControl := p.sig == syscall.SIGSTOP || p.sig == syscall.SIGCONT
		if p.rank < len(s.processes) && (isJobControl || s.Area.Joined(p.rank)) {
			if wrapper := s.processes[p.rank]; isJobControl && wrapper != nil {
				_ = wrapper.Signal(p.sig) // it may have just exited
			}
			s.signal(p.rank, p.sig)
			delete(s.pending, p)
		}
	}
}

// interrupt forwards a signal that ends the job, and waits out the grace period.
func (s *Supervisor) interrupt(sig syscall.Signal) *failure.Failure {
	toGroup := s.sentinel.received(sig)
	if toGroup && sig == syscall.SIGINT && s.spawner.Debugger != nil {
		s.sentinel = startSentinel()
		return nil // meant for the debugger
	}
	s.Area.InGrace.Store(true)
	for rank := range s.processes {
		if !toGroup || !inOurGroup(s.pid(rank)) {
			s.signal(rank, sig)
		}
	}
	s.awaitGrace()
	if result := s.Area.Abort.Read(); result != nil && result.Detail != "" {
		s.Warnings = append(s.Warnings, result.Detail) // such as a checkpoint that failed
	}
	s.cutoff = EndedBy(sig)
	return s.cutoff
}

// EndedBy returns the cause of a job that a signal has ended.
func EndedBy(sig syscall.Signal) *failure.Failure {
	return failure.New(statusSignal+int(sig), "the job was ended by %s", signalName(sig))
}

// awaitGrace returns when the PEs have exited or their time is up. One PE's
// failure does not cut it short, since another may still be saving its state.
func (s *Supervisor) awaitGrace() {
	start, checks := time.Now(), time.Tick(checkEvery)
	for s.anyAlive() {
		if grace := time.Duration(s.Area.Grace.Load()); time.Since(start) >= grace {
			s.Warnings = append(s.Warnings, fmt.Sprintf("PEs still ran %v after the signal, and were killed: PGAS_GRACE gives them longer", grace))
			return
		}
		select {
		case e := <-s.exits:
			s.markExited(e)
		case <-checks:
			s.forwardPending()
		case <-s.orphans:
			s.reapOrphans()
		case sig := <-s.userSignals:
			s.forward(sig)
		case <-s.timeout:
			return
		case <-s.cancel:
			return
		case <-s.signals:
			if time.Since(start) > SignalRepeat {
				return
			}
		}
	}
}

// anyAlive also counts a PE whose wrapper the signal has killed.
func (s *Supervisor) anyAlive() bool {
	if s.running > 0 {
		return true
	}
	for rank := range s.processes {
		if _, alive := s.Area.Marked(rank); alive {
			return true
		}
	}
	return false
}

// jobWideSignal reports whether the signal that killed a process also reached the
// supervisor. If so, the other PEs get the grace period instead of being killed.
func (s *Supervisor) jobWideSignal(e exit) (sig syscall.Signal, ok bool) {
	status := e.state.Sys().(syscall.WaitStatus)
	if s.signals == nil || !status.Signaled() || !slices.Contains(endingSignals, status.Signal()) {
		return 0, false
	}
	select {
	case own := <-s.signals:
		return own.(syscall.Signal), true
	case <-time.After(signalSkew):
		return 0, false
	}
}

// signal sends to a PE itself, even behind a wrapper. Errors mean that it is gone already.
func (s *Supervisor) signal(rank int, sig syscall.Signal) {
	if s.Area.Wrapped(rank) {
		if pid := s.pid(rank); pid > 0 {
			_ = syscall.Kill(pid, sig)
		}
	} else if process := s.processes[rank]; process != nil {
		_ = process.Signal(sig)
	}
}

// pid returns the ID of the process that signal reaches, or 0 for none.
func (s *Supervisor) pid(rank int) int {
	if pid, alive := s.Area.Marked(rank); alive && pid > 0 {
		return pid
	}
	if process := s.processes[rank]; process != nil && !s.Area.Wrapped(rank) {
		return process.Pid
	}
	return 0
}

func inOurGroup(pid int) bool {
	own, _ := unix.Getpgid(0) // cannot fail for the caller
	group, err := unix.Getpgid(pid)
	return err == nil && group == own
}
