package shm

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// Uplink is how a host's PEs ask their area's creator for what lies on other hosts, each of which has an
// area in which only its own PEs write. It needs no descriptor that a wrapper could close.
type Uplink struct {
	open        atomic.Bool
	Secret      [SecretSize]byte
	ClockOffset time.Duration // how far the job's clock is ahead of this host's
	address     [64]byte

	Refreshes Service      // copy the other hosts' snapshots into this area
	Reach     atomic.Int32 // of the last refresh
	Gathers   Service      // exchange the PEs' contributions, once all here have asked
	Joins     Service      // a PE has called Init; nobody waits for the answer
}

// SecretSize is the length of a job's secret.
const SecretSize = 32

// Reach says how far a refresh got. The PEs that it missed show as last seen.
type Reach int32

// The values of Reach, from best to worst.
const (
	AllAnswered Reach = iota
	SomeLate
	SomeGone
)

// Open must come before any PE attaches. The address is this host's on the control plane, or "".
func (u *Uplink) Open(secret [SecretSize]byte, address string, clockOffset time.Duration) {
	u.Secret, u.ClockOffset = secret, clockOffset
	mem.SetText(u.address[:], address)
	u.open.Store(true)
}

// IsOpen reports whether Open was called.
func (u *Uplink) IsOpen() bool { return u.open.Load() }

// Address returns what was passed to Open.
func (u *Uplink) Address() string { return mem.Text(u.address[:]) }

// Abandon answers all refreshes from now on, since the process that served them has gone.
func (u *Uplink) Abandon() {
	u.Reach.Store(int32(SomeGone))
	u.Refreshes.Answer(math.MaxUint64)
}

func (u *Uplink) refresh() Reach {
	if u.IsOpen() {
		u.Refreshes.ask()
	}
	return Reach(u.Reach.Load())
}

// A Service counts the requests of one kind, and their answers. One answer serves all before it.
type Service struct {
	asked, answered   atomic.Uint64
	requests, replies park.EventcountStorage
}

func (s *Service) post() (ticket uint64) {
	defer s.requests.Eventcount().Notify()
	return s.asked.Add(1)
}

func (s *Service) ask() { awaitCount(&s.replies, &s.answered, s.post()) }

// Await blocks until so many requests have no answer, and returns the count to pass to Answer.
func (s *Service) Await(atLeast int) uint64 {
	awaitCount(&s.requests, &s.asked, s.answered.Load()+uint64(atLeast))
	return s.asked.Load()
}

// Answer releases those who had asked when Await returned.
func (s *Service) Answer(asked uint64) {
	s.answered.Store(asked)
	s.replies.Eventcount().Notify()
}

func awaitCount(event *park.EventcountStorage, counter *atomic.Uint64, value uint64) {
	_ = park.Park(context.Background(), event.Eventcount(), func() bool { return counter.Load() >= value }) // fails only with its context
}

// gatherSlot is one PE's part in an allgather. The result lies apart from the contribution,
// which the PE may replace for the next round while its peers still read this one.
type gatherSlot struct{ own, result gatherBytes }

type gatherBytes struct {
	size  int
	bytes [504]byte
}

func (g *gatherBytes) set(b []byte) { g.size = copy(g.bytes[:], b) }
func (g *gatherBytes) get() []byte  { return bytes.Clone(g.bytes[:g.size]) }

// Allgather returns what each PE of the job has passed to it. If the job ends first, it does not return.
func (a *Area) Allgather(pe int, own []byte) (all [][]byte, err error) {
	slot := &a.gatherSlots[pe].own
	if len(own) > len(slot.bytes) {
		return nil, fmt.Errorf("a network address of %d bytes is over the limit of %d: set FI_PROVIDER to another provider", len(own), len(slot.bytes))
	}
	slot.set(own)
	a.Uplink.Gathers.ask()
	for i := range a.gatherSlots {
		all = append(all, a.gatherSlots[i].result.get())
	}
	return all, nil
}

// Contributions returns what this host's PEs have passed to Allgather.
func (a *Area) Contributions() map[int][]byte {
	own := map[int][]byte{}
	for _, pe := range a.OnHost() {
		own[pe] = a.gatherSlots[pe].own.get()
	}
	return own
}

// SetGathered stores the result of an Allgather.
func (a *Area) SetGathered(all map[int][]byte) {
	for pe, contribution := range all {
		a.gatherSlots[pe].result.set(contribution)
	}
}
