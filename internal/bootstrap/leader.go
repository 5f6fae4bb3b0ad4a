//go:build libfabric && cgo

package bootstrap

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/control/report"
	"github.com/goshmem/goshmem/internal/diag"
)

// Under a launcher with a store, a job on several hosts has no supervisor. The first PE on each host
// is its leader, and owns its spoke. PE 0 also owns the hub. A failure travels up to the hub, whose
// owner prints the one report. Then the leaders exit, and each host's other PEs after their leader.
type hostLeader struct {
	*Link
	spoke    *control.Spoke
	toHub    hostStream // unless this is PE 0
	hubsHost string
	crashing atomic.Bool
}

// reportGrace is how long a leader leaves another, which knows more or comes first, to print the report and end the job.
const reportGrace = 3 * time.Second

// lead joins the other hosts, and makes this one's area. Only PE 0 has the table.
func (l *Link) lead(table hostTable) (err error) {
	r := &hostLeader{Link: l}
	var toHub io.ReadWriteCloser
	var address string
	if l.Rank == 0 {
		toHub, address, err = r.startHub(table)
	} else {
		r.toHub, r.hubsHost, err = l.dialHub()
		if err == nil {
			toHub, address = r.toHub, r.toHub.address()
		}
	}
	if err != nil {
		return err
	}
	r.spoke = control.NewSpoke(toHub, l.Settings.HostTimeout, func(control.Message) control.Message { return nil })
	switch err := r.spoke.Start(l.Settings, address); {
	case errors.Is(err, control.ErrEnded):
		time.Sleep(reportGrace) // PE 0 prints the cause
		l.abort(&failure.Failure{Status: 1})
	case errors.Is(err, control.ErrSilent):
		// PE 0 is silent too while it waits for a leader that cannot connect. Their report ends the job.
		time.Sleep(l.admissionLimit() - l.Settings.HostTimeout + reportGrace)
		fallthrough
	case err != nil:
		return fmt.Errorf("PE %d cannot join the other hosts: %w", l.Rank, err)
	}
	l.Area, l.leader = r.spoke.Area, r
	l.useUplink()
	r.spoke.ServeUplink()
	go r.exitWithHub()
	return nil
}

// startHub returns the stream of PE 0's own spoke, and its host's address.
func (r *hostLeader) startHub(table hostTable) (io.ReadWriteCloser, string, error) {
	if err := r.create(len(table.hostOf)); err != nil {
		return nil, "", err
	}
	streams, err := r.admitLeaders(table)
	if err != nil {
		return nil, "", err
	}
	r.published = r.Area
	hub := control.NewHub(control.HubConfig{Area: r.Area, HostOf: table.hostOf, Names: table.names, Timeout: r.Settings.HostTimeout, Say: diag.Say})

	var anySilent atomic.Bool
	attach := func(i int, stream io.ReadWriteCloser) {
		hub.Attach(i, stream, func(lost failure.Failure) failure.Failure {
			switch {
			case lost.Kind == failure.Silent:
				anySilent.Store(true)
				streams[i-1].giveUp() // host 0 is never silent
			case wasGivenUpOn():
				return failure.Failure{Status: lost.Status}
			default:
				lost.Kind, lost.PE = failure.Died, table.leaders[i]
			}
			return lost
		})
	}
	hubsEnd, spokesEnd := control.Pipe()
	attach(0, hubsEnd)
	for i, stream := range streams {
		attach(i+1, stream)
	}
	go func() {
		const limit = 2 * control.ReplyLimit
		cause := <-hub.Ended()
		start := time.Now()
		hub.Stop(cause, limit)
		report.End(r.published, r.Settings, cause, diag.Say)
		if time.Since(start) >= limit || anySilent.Load() { // that host would outlast us
			r.abort(&failure.Failure{Status: cause.Status})
		}
		hub.Close()
	}()
	return spokesEnd, streams[0].address(), nil
}

// exitWithHub ends the process when the hub has ended the job, or is lost and missed.
//
// Without the hub, exactly one host prints the cause: the lowest that is still alive. The
// hosts after host 1 give it time to print, and to have the launcher kill them.
func (r *hostLeader) exitWithHub() {
	lost := r.spoke.Loss(r.hubsHost)
	cause := r.spoke.Cause.Load()
	if cause == nil {
		r.waitUntilRejoined(r.Rank)
		switch {
		case lost.Kind == failure.Silent:
			r.toHub.giveUp() // PE 0's own hub is never silent
		case wasGivenUpOn():
			lost = failure.Failure{}
		default:
			lost.Kind = failure.Died
		}
		r.Area.Abort.Claim(1, lost.String())
		r.Area.Abort.Announce()
		if r.Area.Nodes()[r.Rank] > 1 {
			time.Sleep(reportGrace)
		}
		r.abort(r.cause())
	}
	r.Area.Abort.Claim(cause.Status, "")
	r.Area.Abort.Announce() // so that the other PEs here say nothing
	if !r.crashing.Load() {
		exitLater(cause.Status)
	}
}

func (r *hostLeader) broadcastFailure(crashing bool) {
	r.crashing.Store(crashing || r.crashing.Load())
	r.spoke.Finish(r.cause())
	if !crashing {
		select {} // for exitWithHub
	}
	_ = r.spoke.Wait() // however it ends, there is no more to wait for
}

func (r *hostLeader) leave() {
	// PE 0 may exit before its reply is out, so a lost hub is no error here.
	if err := r.spoke.Leave(r.Rank); errors.Is(err, control.ErrEnded) || r.spoke.Cause.Load() != nil {
		select {} // for exitWithHub
	}
}
