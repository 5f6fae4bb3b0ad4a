// Package bootstrap connects a process to its job, whoever started it: our own
// supervisor, MPICH, Open MPI, Slurm, or nobody.
package bootstrap

import (
	"cmp"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/control/report"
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

	// Only under another launcher:
	store     store     // if that has one
	leader    leader    // if this is the first PE on one of several hosts
	toLeader  *os.File  // if it is another there
	published *shm.Area // on PE 0, the area that gets all journals
}

// A leader connects its host to the others.
type leader interface {
	// leave follows the last Finalize.
	leave()

	// broadcastFailure ends the job as the host's abort record says. It returns
	// only if the process is about to crash, once the report is out.
	broadcastFailure(crashing bool)
}

// SpansHosts reports whether the job runs on several machines.
func (l *Link) SpansHosts() bool { return len(l.Area.OnHost()) < l.Area.PEs }

// LeaveSignals is set by the C library, since a C program's handlers cannot share a signal with ours.
var LeaveSignals bool

// Connect attaches the process to its job, or makes it a job of one.
func Connect(s config.Settings) (*Link, error) {
	l, err := &Link{Settings: s, Network: rma.Network{Library: s.Libfabric}}, launcherErr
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
		go report.Monitor(l.Area, asked, nil, diag.Say)
	}
	return l, nil
}

func (l *Link) create(pes int) error {
	err := report.StartTrace(l.Settings.Trace)
	if err == nil {
		l.Area, err = shm.Create(pes, l.Settings, host.IsTerminal(syscall.Stderr))
	}
	l.published = l.Area
	return err
}

// Finish follows the last Finalize. Without a supervisor, PE 0 writes the trace and profile.
func (l *Link) Finish() error {
	if l.leader != nil {
		l.leader.leave()
	}
	if l.store != nil {
		l.store.Finished()
	}
	if l.published == nil {
		return nil
	}
	return report.Publish(l.published, l.Settings, diag.Say)
}

// firstCauseGrace is how long the first PE to fail has to record its cause, print its trace and exit.
// That exit ends the other PEs. An earlier one of theirs would end the job without the cause.
const firstCauseGrace = 5 * time.Second

// End ends the whole job with a status and a report, unless another PE already has.
func (l *Link) End(status int, text string) {
	first := l.Area.Abort.Claim(status, text)
	switch {
	case l.leader != nil:
		l.leader.broadcastFailure(false)
	case l.toLeader != nil:
		// Wake the leader, and exit after it. Or else a launcher might kill the job before the report was out.
		_, _ = l.toLeader.Write([]byte{0}) // if it has gone, watch knows
		time.Sleep(2 * l.Settings.HostTimeout)
	case !first:
		l.yieldToFirst(failure.Failure{Status: status, Detail: text})
	}
	os.Exit(l.reportAbort()) // the supervisor or the peers see the process go
}

// yieldToFirst waits to be ended, unless the first cause is the caller's own, as a C program records it
// before its exit handlers. Nor does it in the grace period after a signal, when an exit ends no other PE.
func (l *Link) yieldToFirst(own failure.Failure) {
	for start := time.Now(); time.Since(start) < firstCauseGrace; {
		time.Sleep(150 * time.Millisecond) // so the others' output has a moment in any case
		if *l.cause() == own || l.Area.InGrace.Load() {
			return
		}
	}
}

// RecordCrash records the status and report of a process that is about to crash.
func (l *Link) RecordCrash(status int, text string) {
	l.Area.Abort.Claim(status, text)
	if l.leader != nil {
		l.leader.broadcastFailure(true)
	}
}

// cause returns the abort record, which some PE has claimed and may still be writing.
func (l *Link) cause() *failure.Failure {
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		isLate := time.Since(start) >= firstCauseGrace // first, in case this process pauses
		if cause := l.Area.Abort.Read(); cause != nil || isLate {
			return cmp.Or(cause, failure.New(1, "a PE died as it was failing"))
		}
	}
}

// reportAbort returns the abort record's status. Without a supervisor, the first
// PE to call it also prints the report.
func (l *Link) reportAbort() int {
	cause := l.cause()
	if !l.Supervised && l.Area.Abort.Announce() {
		report.End(l.Area, l.Settings, *cause, diag.Say)
	}
	return cause.Status
}

// exitLater lets the launcher see the failed PE exit first, and so report its status.
func exitLater(status int) {
	time.Sleep(30 * time.Millisecond)
	os.Exit(status)
}

// watch ends this process when the peer at the other end of conn ends early. On a host,
// all PEs watch the first and it watches them all, so one death reaches everyone.
func (l *Link) watch(conn *os.File, peer int) {
	awaitClose(conn)
	if conn == l.toLeader {
		l.Area.Uplink.Abandon()
	}
	l.waitUntilRejoined(peer)
	l.Area.Abort.Claim(1, failure.Failure{Kind: failure.Died, PE: peer}.String())
	if l.leader != nil {
		l.leader.broadcastFailure(false)
	}
	if conn == l.toLeader && l.Area.Active(peer) {
		l.Area.Abort.Announce() // the other hosts have seen it go, and one of them reports
	}
	exitLater(l.reportAbort())
}

// waitUntilRejoined blocks while a PE that has finalized is not missed, which it is
// once a PE here calls Init again. It also returns if the job fails.
func (l *Link) waitUntilRejoined(pe int) {
	for l.Area.Abort.Read() == nil && !l.Area.LeftEarly(pe) {
		time.Sleep(100 * time.Millisecond)
	}
}
