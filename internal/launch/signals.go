package launch

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var (
	endingSignals  = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}
	warningSignals = []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2}
)

// Schedulers and timeout(1) signal several of a job's processes, one by one, and
// some of them twice.
const (
	signalSkew   = 50 * time.Millisecond  // how long ours may come after a PE's
	signalRepeat = 250 * time.Millisecond // a repeat within this is the same request
)

// inbox holds the signals that this process receives. All are nil for a job that
// is not in the foreground.
type inbox struct {
	signals        chan os.Signal // those that end the job
	warnings       chan os.Signal // those that are only passed on
	reportRequests chan os.Signal
}

func catchSignals() inbox {
	in := inbox{make(chan os.Signal, 2), make(chan os.Signal, 8), make(chan os.Signal, 1)}
	for _, sig := range endingSignals {
		if sig != syscall.SIGHUP || !signal.Ignored(sig) { // respect nohup
			signal.Notify(in.signals, sig)
		}
	}
	for _, sig := range warningSignals {
		signal.Notify(in.warnings, sig)
	}
	signal.Notify(in.reportRequests, syscall.SIGUSR1)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the write fails instead
	return in
}

// A warning is a signal that one PE has yet to be sent.
type warning struct {
	rank int
	sig  syscall.Signal
}

func (s *supervisor) warn(sig syscall.Signal) {
	for rank := range s.PEs {
		s.unsent[warning{rank, sig}] = true
	}
	s.sendWarnings()
}

// sendWarnings holds a signal back until its PE has joined. Before that it could
// hit a wrapper, or a Go runtime that has no handlers yet, and would kill either.
func (s *supervisor) sendWarnings() {
	for w := range s.unsent {
		if s.area.Members[w.rank].Joins.Load() != 0 {
			s.signal(w.rank, w.sig)
			delete(s.unsent, w)
		}
	}
}

// interrupt passes on a signal that ends the job, and gives the PEs their grace.
func (s *supervisor) interrupt(sig syscall.Signal) *outcome {
	toGroup := s.witness.received(sig)
	if toGroup && sig == syscall.SIGINT && s.Debugger != nil {
		s.witness = startWitness()
		return nil // meant for the debugger
	}
	for rank := range s.processes {
		if !toGroup || !inOurGroup(s.pid(rank)) {
			s.signal(rank, sig)
		}
	}
	s.awaitGrace()
	if result := s.verdict(); result != nil && result.report != "" {
		s.remarks = append(s.remarks, result.report) // such as a checkpoint that failed
	}
	s.hurry = endedBy(sig)
	return s.hurry
}

func endedBy(sig syscall.Signal) *outcome {
	return &outcome{statusSignal + int(sig), fmt.Sprint("the job was ended by ", signalName(sig))}
}

// awaitGrace returns when the PEs have exited or their time is up. One PE's
// failure does not cut it short, since another may still be saving its state.
func (s *supervisor) awaitGrace() {
	start, checks := time.Now(), time.Tick(checkEvery)
	for s.anyAlive() {
		if grace := time.Duration(s.area.Grace.Load()); time.Since(start) >= grace {
			s.remarks = append(s.remarks, fmt.Sprintf("PEs still ran %v after the signal, and were killed: PGAS_GRACE gives them longer", grace))
			return
		}
		select {
		case e := <-s.exits:
			s.forget(e)
		case <-checks:
			s.sendWarnings()
		case sig := <-s.warnings:
			s.warn(sig.(syscall.Signal))
		case <-s.timeout:
			return
		case <-s.signals:
			if time.Since(start) > signalRepeat {
				return
			}
		}
	}
}

// anyAlive also counts a PE whose wrapper the signal has killed.
func (s *supervisor) anyAlive() bool {
	if s.running > 0 {
		return true
	}
	for rank := range s.processes {
		if _, alive := s.area.Marked(rank); alive {
			return true
		}
	}
	return false
}

// signalBehind returns our own copy of a signal that has killed a process, if it
// was sent to the whole job. The other PEs are then owed their grace.
func (s *supervisor) signalBehind(e exit) (sig syscall.Signal, ok bool) {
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
func (s *supervisor) signal(rank int, sig syscall.Signal) {
	if s.area.Members[rank].Wrapped.Load() {
		if pid := s.pid(rank); pid > 0 {
			_ = syscall.Kill(pid, sig)
		}
	} else if process := s.processes[rank]; process != nil {
		_ = process.Signal(sig)
	}
}

// pid returns the ID of the process that signal reaches, or 0 for none.
func (s *supervisor) pid(rank int) int {
	if pid, alive := s.area.Marked(rank); alive && pid > 0 {
		return pid
	}
	if process := s.processes[rank]; process != nil && !s.area.Members[rank].Wrapped.Load() {
		return process.Pid
	}
	return 0
}

func inOurGroup(pid int) bool {
	own, _ := unix.Getpgid(0) // cannot fail for the caller
	group, err := unix.Getpgid(pid)
	return err == nil && group == own
}
