// Package bootstrap connects a process to its job, whoever started it: our own
// supervisor, MPICH, Open MPI, Slurm, or nobody.
package bootstrap

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/shm"
)

// Link is a PE's connection to its job.
type Link struct {
	Rank       int
	Area       *shm.Area
	Settings   config.Settings
	Supervised bool        // if not, the PEs watch each other and print their own reports
	Network    rma.Network // filled in if the job has several nodes

	role role // nil unless the PEs watch each other on several hosts
}

// SpansHosts reports whether the job runs on several machines.
func (l *Link) SpansHosts() bool { return len(l.Area.OnHost()) < l.Area.PEs }

// LeaveSignals is set by the C library, since a C program's handlers cannot share a signal with ours.
var LeaveSignals bool

// Connect attaches the process to its job, or makes it a job of one.
func Connect(s config.Settings) (*Link, error) {
	l, err := &Link{Settings: s}, launcherErr
	switch {
	case err != nil:
	case launcher != nil:
		err = launcher(l)
	default:
		err = l.create(1)
	}
	if err != nil {
		return nil, err
	}
	if !l.Supervised && l.Rank == 0 {
		asked := make(chan os.Signal, 1)
		if !LeaveSignals {
			signal.Notify(asked, syscall.SIGUSR1)
		}
		go l.Area.Monitor(asked, nil, diag.Say)
	}
	return l, nil
}

func (l *Link) create(pes int) (err error) {
	l.Area, err = shm.Create(pes, l.Settings, host.IsTerminal(syscall.Stderr))
	return err
}

// Finish follows the last Finalize. Without a supervisor, PE 0 writes the trace and profile.
func (l *Link) Finish() error {
	if l.role != nil {
		l.role.leave()
	}
	if l.Supervised || l.Rank != 0 {
		return nil
	}
	return l.Area.Publish(l.Settings, diag.Say)
}

// firstCauseGrace delays the exit of a PE that is not the first to fail. Its exit
// would end the job before the first had printed its error.
const firstCauseGrace = 150 * time.Millisecond

// End ends the whole job with a status and a report, unless another PE already has.
func (l *Link) End(status int, report string) {
	first := l.Area.Abort.Claim(status, report)
	if l.role != nil {
		l.role.end()
	}
	if !first {
		time.Sleep(firstCauseGrace)
	}
	os.Exit(l.reportAbort()) // the supervisor or the peers see the process go
}

// Foretell records the status and report of a process that is about to crash.
func (l *Link) Foretell(status int, report string) {
	l.Area.Abort.Claim(status, report)
	if l.role != nil {
		l.role.foretell()
	}
}

// reportAbort returns the abort record's status. Without a supervisor, the first
// PE to call it also prints the report.
func (l *Link) reportAbort() int {
	status, report, ok := l.Area.Abort.Read()
	if !ok {
		return 1 // another PE is still writing the record, and will report it
	}
	if l.Supervised {
		return status
	}
	first := l.Area.Abort.Announce()
	if !first {
		return status
	}
	if report != "" {
		diag.Say(report)
		l.Area.SayHowToRepeat(diag.Say)
	}
	err := l.Area.Publish(l.Settings, diag.Say)
	if err != nil {
		diag.Say(err.Error())
	}
	return status
}

// launcherGrace lets the launcher see the failed PE exit first, and so report its status.
const launcherGrace = 30 * time.Millisecond

// watch ends this process when the peer at the other end of conn ends early. On a host,
// all PEs watch the first and it watches them all, so one death reaches everyone.
func (l *Link) watch(conn *os.File, peer int) {
	awaitClose(conn)
	l.awaitNeedOf(peer)
	if l.role != nil {
		l.role.lose(peer)
	}
	l.Area.Abort.Claim(1, diedEarly(peer))
	status := l.reportAbort()
	time.Sleep(launcherGrace)
	os.Exit(status)
}

// awaitNeedOf blocks while a PE that has finalized is not missed. We might Init again.
func (l *Link) awaitNeedOf(pe int) {
	for {
		if _, _, ended := l.Area.Abort.Read(); ended || l.Area.LeftEarly(pe) {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func diedEarly(pe int) string { return fmt.Sprintf("PE %d died or exited before the job was over", pe) }
