package bootstrap

import (
	"fmt"
	"slices"
	"time"

	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/shm"
)

// startupTimeout bounds start-up under launchers that do not tell us of a dead peer.
const startupTimeout = time.Minute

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
	conn, file, err := newJobSocket(key).dial(l.Rank, time.Now().Add(startupTimeout))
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
	sock, deadline, onHost := newJobSocket(key), time.Now().Add(startupTimeout), l.Area.OnHost()
	listener, err := sock.listen(deadline)
	if err != nil {
		return fmt.Errorf("PE %d cannot open the job's socket (%w): %s", l.Rank, err, failure.Remedy(err, "another job with the same launcher ID may hold it"))
	}
	defer sock.close(listener)
	if !l.SpansHosts() { // or else PEs of another host on this kernel would take it for their own first PE's
		defer sock.holdBeacon()()
	}
	absent := func() string {
		pes := slices.DeleteFunc(slices.Clone(onHost), l.Area.Joined)
		return diag.Ranks(pes) + " to call Init"
	}
	defer l.warnOnStall(absent)()

	expected := map[int]bool{}
	for _, pe := range onHost[1:] {
		expected[pe] = true
	}
	for len(expected) > 0 {
		conn, rank, err := acceptPE(listener, l.Area.File.File, deadline, func(rank int) bool { return expected[rank] })
		if err != nil {
			return fmt.Errorf("gave up waiting for %s (%w): %s", absent(), err, failure.Remedy(err, "every PE must call it within a minute of the first"))
		}
		delete(expected, rank)
		go l.watch(conn, rank)
	}
	return nil
}
