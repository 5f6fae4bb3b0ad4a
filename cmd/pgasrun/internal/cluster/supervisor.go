package cluster

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/launch"
)

// supervisor is pgasrun on one host of a job.
type supervisor struct {
	*conn
	*launch.Host
	stdin    *os.File // the write end of PE 0's
	gathered chan gathered
	views    chan view

	mu      sync.Mutex
	writers map[launch.Stream]*streamWriter
}

// Supervise runs this host's PEs for the coordinator at the other end of standard input and
// output. However that connection ends, no PE outlives it. It returns the status to exit with.
func Supervise(args []string) int {
	s := &supervisor{
		Host: launch.NewHost(), gathered: make(chan gathered, 1), views: make(chan view, 1),
		writers: map[launch.Stream]*streamWriter{},
	}
	fmt.Println(greetingPrefix + version)
	var timeout time.Duration
	if _, err := fmt.Sscan(strings.Join(args, " "), &timeout); err != nil || timeout < config.MinHostTimeout {
		fmt.Fprintln(os.Stderr, "pgasrun:", SuperviseFlag, "is for pgasrun's own use: use -host")
		return launch.StatusUsage
	}
	s.conn = newConn(os.Stdin, os.Stdout, timeout)
	s.open(s.conn)

	if p, ok := s.receive().(plan); ok {
		s.follow(p)
	}
	<-s.done
	if errors.Is(s.err, errSilent) {
		fmt.Fprintf(os.Stderr, "it ended its PEs after %v with no word from this pgasrun, as when that is stopped\n", timeout)
		return launch.StatusFailed
	}
	return 0
}

// follow carries out a plan, or refuses it.
func (s *supervisor) follow(p plan) {
	if p.Copy {
		defer removeCopies(p)
	}
	job, refused := s.prepare(p)
	if refused != nil {
		s.send(*refused)
		for s.receive() != nil {
			// Unread pieces of the program would hide the end of the stream.
		}
		return
	}
	s.send(ready{})
	if _, ok := s.receive().(start); !ok {
		return
	}

	cancel := make(chan struct{})
	s.Cancel, s.OnCleanExit = cancel, func(rank int) { s.send(cleanExit(rank)) }
	s.Streams = launch.Streams{Open: s.openStream, Merged: p.Merged}
	go s.serve(sync.OnceFunc(func() { close(cancel) }))
	go s.Area.ServeRefreshes(s.refresh)
	go s.Area.ServeAllgathers(s.allgather)

	s.Run(job, func(result launch.Result) { s.send(result) }, func() {
		s.sendJournals()
		s.send(stopped{})
	})
	s.send(drained{})
}

// serve handles the coordinator's messages. It must not block, or it would miss a kill.
func (s *supervisor) serve(killPEs func()) {
	defer killPEs()
	for m := s.receive(); m != nil; m = s.receive() {
		switch m := m.(type) {
		case signalName:
			s.Signal(unix.SignalNum(string(m)))
		case textTaken:
			s.textTaken(m.Stream)
		case input:
			s.takeInput(m)
		case gathered:
			s.gathered <- m
		case view:
			s.views <- m
		case snapshotQuery:
			s.send(snapshots{m, s.Area.Snapshots(s.Area.OnHost())})
		case kill:
			killPEs()
		}
	}
}

func (s *supervisor) refresh() {
	s.send(viewQuery{})
	v, _ := await(s.conn, s.views)
	s.Area.Restore(v)
}

func (s *supervisor) allgather(own [][]byte) [][]byte {
	part := gathered{Contributions: own}
	if s.Area.OnHost()[0] == 0 {
		part.PE0 = s.Area.Snapshots([]int{0})
	}
	s.send(part)
	whole, _ := await(s.conn, s.gathered)
	s.Area.Restore(whole.PE0)
	return whole.Contributions
}

func (s *supervisor) sendJournals() {
	if !s.Area.Journalled {
		return
	}
	for _, pe := range s.Area.OnHost() {
		s.send(journal{pe, s.Area.SaveJournal(pe)})
	}
}
