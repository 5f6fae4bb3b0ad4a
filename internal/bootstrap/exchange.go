package bootstrap

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/shm"
)

// startupTimeout bounds start-up under launchers that do not tell us of a dead peer.
const startupTimeout = time.Minute

// exchangeByPMI has PE 0 publish its hostname and a random key, then calls exchange.
//
// It finalizes PMI as soon as the PEs watch each other. Were the
// connection open when a PE ended early, MPICH would kill the rest before they
// could report it or send an abort, and might then exit with 0.
func (l *Link) exchangeByPMI(s identity, fd int) error {
	cancelWarning := l.warnOnStall(func() string { return "the launcher's other processes to call Init" })
	defer cancelWarning()
	client, err := openPMI(os.NewFile(uintptr(fd), "PMI"))
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // on error, a PE on another host fails later, when it connects
	if s.rank == 0 {
		err = client.Put("goshmem", rand.Text()+" "+host)
	}
	if err = errors.Join(err, client.Barrier()); err != nil {
		return err
	}
	published, err := client.Get("goshmem")
	if err != nil {
		return err
	}
	key, firstHost, _ := strings.Cut(published, " ")
	if firstHost != host {
		return spansMachines(fmt.Sprintf("PE 0 is on %s and PE %d on %s", firstHost, s.rank, host))
	}
	cancelWarning()
	if err := l.exchange(s, key); err != nil {
		return err
	}
	return client.Finalize()
}

// warnOnStall prints whom start-up is waiting for, unless stopped within the stall time.
func (l *Link) warnOnStall(whom func() string) (stop func() bool) {
	return time.AfterFunc(l.Settings.Stall, func() {
		if l.Settings.Stall > 0 {
			shm.Say("stall: still waiting for " + whom())
		}
	}).Stop
}

// exchange has PE 0 create the shared file and send it to the others over the socket for key.
func (l *Link) exchange(s identity, key string) error {
	l.Rank = s.rank
	sock := newJobSocket(key)
	deadline := time.Now().Add(startupTimeout)
	if s.rank == 0 {
		return l.serve(sock, s.size, deadline)
	}
	defer l.warnOnStall(func() string { return "PE 0 to call Init" })()
	conn, file, err := sock.dial(s.rank, deadline)
	if err != nil {
		return fmt.Errorf("PE %d cannot reach PE 0, which must call Init on the same machine as the same user: %w", s.rank, err)
	}
	if l.Area, err = shm.Attach(shm.File{File: file}); err != nil {
		return err
	}
	go l.watch(conn, 0)
	return nil
}

// serve is PE 0's side of exchange.
func (l *Link) serve(sock jobSocket, size int, deadline time.Time) error {
	if err := l.create(size); err != nil {
		return err
	}
	// PE 0 counts as joined from here, so that any peer's exit counts as early.
	l.Area.Join(0)
	listener, err := sock.listen(deadline)
	if err != nil {
		return fmt.Errorf("PE 0 cannot open the job's socket, which another job with the same launcher ID may hold: %w", err)
	}
	defer sock.close(listener)
	absent := func() string {
		var pes []int
		for pe := range l.Area.PEs {
			if !l.Area.Joined(pe) {
				pes = append(pes, pe)
			}
		}
		return diag.Ranks(pes) + " to call Init"
	}
	defer l.warnOnStall(absent)()

	connected := map[int]bool{0: true}
	for len(connected) < size {
		conn, rank, err := acceptPE(listener, l.Area.File.File, deadline, func(rank int) bool { return rank < size && !connected[rank] })
		if err != nil {
			return fmt.Errorf("gave up waiting for %s: %w", absent(), err)
		}
		connected[rank] = true
		go l.watch(conn, rank)
	}
	return nil
}
