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

// meetWithin bounds start-up under launchers that do not tell us of a dead peer.
const meetWithin = time.Minute

// meetByPMI has PE 0 publish its host and a fresh key, and meets by that key.
//
// It takes leave of the launcher as soon as the PEs watch each other. Were the
// connection open when a PE ended early, MPICH would kill the rest before they
// could report it or send an abort, and might then exit with 0.
func (l *Link) meetByPMI(s seat, fd int) error {
	stopNagging := l.nag(func() string { return "the launcher's other processes to call Init" })
	defer stopNagging()
	client, err := openPMI(os.NewFile(uintptr(fd), "PMI"))
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // without one, a stranger is found out when the meeting fails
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
	stopNagging()
	if err := l.meet(s, key); err != nil {
		return err
	}
	return client.Finalize()
}

// nag says whom start-up waits for, if that takes as long as a stall.
func (l *Link) nag(whom func() string) (stop func() bool) {
	timer := time.AfterFunc(l.Settings.Stall, func() {
		if l.Settings.Stall > 0 {
			shm.Say("stall: still waiting for " + whom())
		}
	})
	return timer.Stop
}

// meet has PE 0 make the shared file and hand it to all who know the key.
func (l *Link) meet(s seat, key string) error {
	l.Rank = s.rank
	place := newMeetingPlace(key)
	deadline := time.Now().Add(meetWithin)
	if s.rank == 0 {
		return l.host(place, s.size, deadline)
	}
	defer l.nag(func() string { return "PE 0 to call Init" })()
	conn, file, err := place.visit(s.rank, deadline)
	if err != nil {
		return fmt.Errorf("PE %d cannot reach PE 0, which must call Init on the same machine as the same user: %w", s.rank, err)
	}
	if l.Area, err = shm.Attach(shm.File{File: file}); err != nil {
		return err
	}
	go l.watch(conn, 0)
	return nil
}

func (l *Link) host(place meetingPlace, size int, deadline time.Time) error {
	if err := l.create(size); err != nil {
		return err
	}
	// PE 0 counts as joined from here, so that any guest's end is an early one.
	l.Area.Members[0].Joins.Store(1)
	listener, err := place.listen(deadline)
	if err != nil {
		return fmt.Errorf("PE 0 cannot open the job's socket, which another job with the same launcher ID may hold: %w", err)
	}
	defer place.close(listener)
	absent := func() string {
		var pes []int
		for pe := range l.Area.Members {
			if l.Area.Members[pe].Joins.Load() == 0 {
				pes = append(pes, pe)
			}
		}
		return diag.Ranks(pes) + " to call Init"
	}
	defer l.nag(absent)()

	seated := map[int]bool{0: true}
	for len(seated) < size {
		conn, rank, err := admit(listener, l.Area.File.File, deadline, func(rank int) bool { return rank < size && !seated[rank] })
		if err != nil {
			return fmt.Errorf("gave up waiting for %s: %w", absent(), err)
		}
		seated[rank] = true
		go l.watch(conn, rank)
	}
	return nil
}
