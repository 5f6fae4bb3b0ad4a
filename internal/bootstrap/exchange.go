package bootstrap

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/shm"
)

// warnOnStall prints whom start-up is waiting for, unless stopped within the stall time.
func (l *Link) warnOnStall(whom func() string) (stop func() bool) {
	return time.AfterFunc(l.Settings.Stall, func() {
		if l.Settings.Stall > 0 {
			diag.Say("stall: still waiting for " + whom())
		}
	}).Stop
}

// exchange has PE 0 create the shared file and send it to the others over the socket for key.
func (l *Link) exchange(s identity, key string) error {
	l.Rank = s.rank
	if s.rank != 0 {
		return l.attach(key, 0)
	}
	if err := l.create(s.size); err != nil {
		return err
	}
	return l.serve(key)
}

// attach gets the shared file from the first PE on this host.
func (l *Link) attach(key string, first int) error {
	defer l.warnOnStall(func() string { return fmt.Sprintf("PE %d to call Init", first) })()
	conn, file, err := newJobSocket(key).dial(l.Rank)
	if IsGone(err) {
		return errors.New(failure.Failure{Kind: failure.Died, PE: first}.String())
	}
	if err != nil {
		return fmt.Errorf("PE %d cannot reach PE %d (%w): %s", l.Rank, first, err, failure.Remedy(err, "both must call Init, on the same machine, in the same network namespace and as the same user"))
	}
	l.Area, err = shm.Attach(shm.File{File: file})
	if err != nil {
		return err
	}
	if l.SpansHosts() {
		l.useUplink()
		l.toLeader = conn
	}
	go l.watch(conn, first)
	return nil
}

// serve is the first PE's side of attach.
func (l *Link) serve(key string) error {
	// It counts as joined from here, so that any peer's exit counts as early.
	l.Area.Join(l.Rank)
	sock, onHost := newJobSocket(key), l.Area.OnHost()
	listener, stop, err := sock.listen()
	if err != nil {
		return fmt.Errorf("PE %d cannot open the job's socket (%w): %s", l.Rank, err, failure.Remedy(err, "another job with the same launcher ID may hold it"))
	}
	defer stop()
	absent := func() string {
		pes := slices.DeleteFunc(slices.Clone(onHost), l.Area.Joined)
		return diag.Ranks(pes) + " to call Init"
	}
	defer l.warnOnStall(absent)()
	if err := sock.handOut(listener, l.Area.File.File, onHost[1:], func(conn *os.File, rank int) { go l.watch(conn, rank) }); err != nil {
		return fmt.Errorf("gave up waiting for %s (%w): %s", absent(), err, failure.Remedy(err, "every PE must call it within a minute of the first"))
	}
	return nil
}
