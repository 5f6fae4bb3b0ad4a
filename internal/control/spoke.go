package control

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/shm"
)

// Spoke is one host's end of the control plane. Its owner leads it through these states:
//
//	           by                      there the owner may call
//	joining    NewSpoke                Finish, to refuse the job
//	running    Start                   Exited, Leave, Finish, and then Close
//	suspended  the hub's Suspend(true) the same; no silence counts until Suspend(false)
//	stopped    the hub's Stop          the same
//	gone       a goodbye or a loss     nothing: Wait has returned, and the owner ends the PEs
type Spoke struct {
	*Conn
	Area *shm.Area // from Start on

	// Cause is what the hub's Stop gave, once that has been carried out.
	Cause atomic.Pointer[failure.Failure]

	lastJournals sync.Once // at Stop or Close, whichever is first
}

// NewSpoke connects a host to the hub. As in Conn, handle gets the owner's own messages, and Stop and Suspend.
func NewSpoke(stream io.ReadWriteCloser, timeout time.Duration, handle func(Message) Message) *Spoke {
	s := &Spoke{Conn: newConn(stream, timeout)}
	s.serve(func(m Message) Message {
		switch m := m.(type) {
		case snapshotQuery:
			return view{PEs: s.Area.Snapshots(s.Area.OnHost())}
		case Stop:
			defer s.Cause.Store(&m.Cause)
			defer s.lastJournals.Do(s.sendJournals)
		case Suspend:
			s.Excuse(bool(m))
		}
		return handle(m)
	}, func() {})
	return s
}

// Ask is Call for a reply of a known type. A hub gives none once the job has ended.
func Ask[Reply any](s *Spoke, m Message) (Reply, error) {
	answer, err := s.Call(m, NoLimit)
	reply, ok := answer.(Reply)
	if err == nil && !ok {
		err = ErrEnded
	}
	return reply, err
}

// Start makes the host's area, and returns when all hosts have. The address is the one
// at which the control plane reaches this host, if that is known.
func (s *Spoke) Start(settings config.Settings, address string) error {
	p, err := Ask[plan](s, planQuery{})
	if err != nil {
		return err
	}
	settings.Trace, settings.Profile = "", p.Journalled // the hub's owner writes both
	s.Area, err = shm.Create(len(p.HostOf), settings, p.Interactive)
	if err != nil {
		return err
	}
	s.Area.Place(p.HostOf, p.Names, p.Host)
	s.Area.Refresh = s.refresh
	s.Area.Uplink.Open(p.Secret, address, host.ClockOffset(host.Now, func() time.Duration {
		reading, _ := Ask[time.Duration](s, clockQuery{}) // an error comes again below
		return reading
	}))
	_, err = Ask[arrival](s, arrival{})
	return err
}

// ServeUplink answers the requests that the host's PEs leave in the area, for the life of the process.
func (s *Spoke) ServeUplink() {
	serve := func(service *shm.Service, atLeast int, work func() error) {
		for asked := service.Await(atLeast); work() == nil; asked = service.Await(atLeast) {
			service.Answer(asked)
		}
	}
	u := &s.Area.Uplink
	go serve(&u.Gathers, len(s.Area.OnHost()), s.allgather)
	go serve(&u.Refreshes, 1, func() error {
		u.Reach.Store(int32(s.refresh()))
		return nil
	})
	go serve(&u.Joins, 1, func() error {
		s.Send(joined(s.Area.MostJoins()))
		return nil
	})
}

func (s *Spoke) refresh() shm.Reach {
	reply, err := s.Call(viewQuery{}, 2*ReplyLimit) // a round may be under way
	v, _ := reply.(view)
	s.Area.Restore(v.PEs)
	return max(v.Reach, reachAfter(err))
}

func (s *Spoke) allgather() error {
	all, err := Ask[arrival](s, arrival{Addresses: s.Area.Contributions()})
	s.Area.SetGathered(all.Addresses)
	s.refresh() // it brings the grace period that PE 0's program has chosen
	return err
}

// Exited tells the hub that a PE has exited with 0, which fails the job if others go on to call Init.
func (s *Spoke) Exited(pe int) { s.Send(exited{pe, s.Area.Leaves(pe)}) }

// Leave follows the last Finalize of a PE that owns the spoke, and waits for all hosts to get
// there. The hub then has their journals, and the process may exit without a goodbye.
func (s *Spoke) Leave(pe int) error {
	s.sendJournals()
	_, err := Ask[arrival](s, arrival{Leaves: s.Area.Leaves(pe)})
	return err
}

// Finish tells the hub that the host has failed, or with nil that all its PEs have ended well.
func (s *Spoke) Finish(f *failure.Failure, warnings ...string) {
	m := finished{Failure: f, Warnings: warnings}
	if s.Area != nil {
		m.PEs = s.Area.Snapshots(s.Area.OnHost())
	}
	s.Send(m)
}

// Close says goodbye, once the host's PEs are gone and it has nothing more to send.
// The job no longer depends on the host, though other hosts' PEs may run on.
func (s *Spoke) Close() {
	s.lastJournals.Do(s.sendJournals)
	s.Conn.Close()
}

func (s *Spoke) sendJournals() {
	for _, pe := range s.Area.OnHost() {
		if s.Area.Journalled {
			s.Send(journal{pe, s.Area.SaveJournal(pe)})
		}
	}
}
