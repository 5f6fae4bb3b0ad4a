package launch

import (
	"cmp"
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

// EndsJob reports whether a signal begins the grace period, or ends it. The others are only forwarded.
func EndsJob(sig syscall.Signal) bool { return slices.Contains(endingSignals, sig) }

// Schedulers and timeout(1) signal several of a job's processes, one by one, and
// some of them twice.
const (
	signalSkew   = time.Second            // how much later than a PE the supervisor may be signalled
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
// SIGSTOP has reached all PEs that have started when it returns, so this process may then stop too.
func (s *Supervisor) Signal(sig syscall.Signal) {
	if EndsJob(sig) {
		select {
		case s.signals <- sig:
		default:
		}
		return
	}
	s.mu.Lock()
	if isJobControl(sig) { // only the last counts
		delete(s.served, syscall.SIGSTOP)
		delete(s.served, syscall.SIGCONT)
	}
	s.served[sig] = map[*child]bool{}
	s.mu.Unlock()
	s.forwardPending()
}

func isJobControl(sig syscall.Signal) bool { return sig == syscall.SIGSTOP || sig == syscall.SIGCONT }

// forwardPending holds a signal back until its PE has joined. Before that it could
// hit a wrapper, or a Go runtime that has no handlers yet, and would kill either. To stop
// or continue a PE, it need only have started.
func (s *Supervisor) forwardPending() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for sig, served := range s.served {
		for _, c := range s.children {
			if !served[c] && (isJobControl(sig) || s.Area.Joined(c.rank)) {
				if isJobControl(sig) {
					_ = c.Process.Signal(sig) // to a wrapper too, which may have exited
				}
				s.signal(c, sig)
				served[c] = true
			}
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
	for _, c := range s.children {
		if !toGroup || !s.inOurGroup(c) {
			s.signal(c, sig)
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
	for s.running > 0 || slices.ContainsFunc(s.children, s.holdsMark) {
		if grace := time.Duration(s.Area.Grace.Load()); time.Since(start) >= grace {
			s.Warnings = append(s.Warnings, fmt.Sprintf("PEs still ran %v after the signal, and were killed: PGAS_GRACE gives them longer", grace))
			return
		}
		select {
		case c := <-s.exits:
			s.markExited(c)
		case <-checks:
			s.forwardPending()
		case <-s.orphans:
			s.reapOrphans()
		case sig := <-s.userSignals:
			s.Signal(sig.(syscall.Signal))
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

// checkJobWideSignal gives the other PEs their grace period, and does not kill them,
// if the signal that ended a child also reaches the supervisor.
func (s *Supervisor) checkJobWideSignal(c *child) *failure.Failure {
	// It counts checks and not time, so that a pause of this process does not use the wait up.
	if s.signals != nil && c.status().Signaled() && EndsJob(c.status().Signal()) {
		for checks := signalSkew / checkEvery; checks > 0 && len(s.signals) == 0; checks-- {
			time.Sleep(checkEvery)
		}
	}
	select {
	case sig := <-s.signals:
		return s.interrupt(sig.(syscall.Signal))
	default:
		return nil
	}
}

// signal sends to a PE itself, even behind a wrapper. Errors mean that it is gone already.
func (s *Supervisor) signal(c *child, sig syscall.Signal) {
	if !s.isWrapper(c) {
		_ = c.Process.Signal(sig)
	} else if pid, alive := s.Area.Marked(c.rank); alive && pid > 0 {
		_ = syscall.Kill(pid, sig)
	}
}

// inOurGroup asks about the process that signal reaches.
func (s *Supervisor) inOurGroup(c *child) bool {
	pid, _ := s.Area.Marked(c.rank) // 0 unless it is behind a wrapper
	own, _ := unix.Getpgid(0)       // cannot fail for the caller
	group, err := unix.Getpgid(cmp.Or(pid, c.Process.Pid))
	return err == nil && group == own
}
