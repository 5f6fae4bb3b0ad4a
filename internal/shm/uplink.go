package shm

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// Under `pgasrun -host`, each host has an area in which only its own PEs write, and the
// coordinator has one with no PEs. The uplink is how the users of an area ask its creator
// for what lies on other hosts. It needs no descriptor that a wrapper could close.
//
// It serves two requests. A refresh copies the other hosts' members and wait tables into
// this area. An allgather exchanges the PEs' network addresses.
type uplink struct {
	open        atomic.Bool
	secret      [SecretSize]byte
	clockOffset time.Duration
	address     [64]byte

	asked, refreshed atomic.Uint64 // refreshes
	posted, gathered atomic.Uint64 // contributions of this host's PEs, and whole allgathers

	requests, replies park.EventcountStorage
}

// SecretSize is the length of a job's secret.
const SecretSize = 32

// gatherSlot is one PE's part in an allgather. The result lies apart from the contribution,
// which the PE may replace for the next round while its peers still read this one.
type gatherSlot struct{ own, result gatherBytes }

type gatherBytes struct {
	size  int
	bytes [504]byte
}

func (g *gatherBytes) set(b []byte) { g.size = copy(g.bytes[:], b) }
func (g *gatherBytes) get() []byte  { return bytes.Clone(g.bytes[:g.size]) }

// OpenUplink must come before any PE attaches. The caller then runs both Serve methods.
func (a *Area) OpenUplink(secret [SecretSize]byte, clockOffset time.Duration, address string) {
	mem.SetText(a.uplink.address[:], address)
	a.uplink.secret, a.uplink.clockOffset = secret, clockOffset
	a.uplink.open.Store(true)
}

// CloseUplink makes the Serve methods return, and ends all waits for them.
func (a *Area) CloseUplink() {
	a.uplink.open.Store(false)
	a.uplink.requests.Eventcount().Notify()
	a.uplink.replies.Eventcount().Notify()
}

// Uplink returns the job's secret, and how far the job's clock is ahead of this host's.
func (a *Area) Uplink() (secret []byte, clockOffset time.Duration, ok bool) {
	return a.uplink.secret[:], a.uplink.clockOffset, a.uplink.open.Load()
}

// Address returns the IP address at which the control plane reaches this host, or "" if that is not known.
func (a *Area) Address() string { return mem.Text(a.uplink.address[:]) }

// await blocks until a counter reaches a value, and reports whether the uplink is still open.
func (u *uplink) await(event *park.EventcountStorage, counter *atomic.Uint64, value uint64) bool {
	_ = park.Park(context.Background(), event.Eventcount(), func() bool { // fails only with its context
		return !u.open.Load() || counter.Load() >= value
	})
	return u.open.Load()
}

// Refresh brings the members and wait tables of other hosts' PEs up to date, if there is an uplink.
func (a *Area) Refresh() {
	u := &a.uplink
	if !u.open.Load() {
		return
	}
	request := u.asked.Add(1)
	u.requests.Eventcount().Notify()
	u.await(&u.replies, &u.refreshed, request)
}

// refreshPause spares the network when PEs poll with Refresh.
const refreshPause = 10 * time.Millisecond

// ServeRefreshes calls refresh once for all the requests that came before the call.
func (a *Area) ServeRefreshes(refresh func()) {
	u := &a.uplink
	var last time.Time
	for u.await(&u.requests, &u.asked, u.refreshed.Load()+1) {
		time.Sleep(refreshPause - time.Since(last))
		asked := u.asked.Load()
		refresh()
		u.refreshed.Store(asked)
		u.replies.Eventcount().Notify()
		last = time.Now()
	}
}

// Allgather returns what each PE of the job has passed to it.
func (a *Area) Allgather(pe int, own []byte) ([][]byte, error) {
	u, slot := &a.uplink, &a.gatherSlots[pe].own
	if len(own) > len(slot.bytes) {
		return nil, fmt.Errorf("a network address of %d bytes is over the limit of %d: set FI_PROVIDER to another provider", len(own), len(slot.bytes))
	}
	round := u.gathered.Load() + 1 // it cannot end before we post
	slot.set(own)
	u.posted.Add(1)
	u.requests.Eventcount().Notify()
	if !u.await(&u.replies, &u.gathered, round) {
		return nil, fmt.Errorf("the job ended while PE %d was joining it", pe)
	}
	all := make([][]byte, a.PEs)
	for i := range all {
		all[i] = a.gatherSlots[i].result.get()
	}
	return all, nil
}

// ServeAllgathers passes the contributions of this host's PEs to exchange, which returns
// those of all PEs, or nil if the job is over.
func (a *Area) ServeAllgathers(exchange func(own [][]byte) [][]byte) {
	u, pes := &a.uplink, a.OnHost()
	for round := 1; u.await(&u.requests, &u.posted, uint64(round*len(pes))); round++ {
		var own [][]byte
		for _, pe := range pes {
			own = append(own, a.gatherSlots[pe].own.get())
		}
		all := exchange(own)
		if all == nil {
			return
		}
		for pe, contribution := range all {
			a.gatherSlots[pe].result.set(contribution)
		}
		u.gathered.Add(1)
		u.replies.Eventcount().Notify()
	}
}

// Snapshot is what other hosts know of a PE.
type Snapshot struct {
	Rank          int
	Joins, Leaves uint32
	Started       bool
	Finalizes     int64
	Pulse         uint64
	Waits         diag.WaitSnapshot
	Stall, Grace  int64 // as on its host; PE 0's hold for all
}

// Snapshots returns those of some PEs, nil for all.
func (a *Area) Snapshots(pes []int) (all []Snapshot) {
	for _, pe := range a.orAll(pes) {
		m := &a.members[pe]
		all = append(all, Snapshot{
			pe, m.joins.Load(), m.leaves.Load(), m.started.Load(), m.finalizes.Load(), m.pulse.Load(),
			a.Waits[pe].Snapshot(), a.Stall.Load(), a.Grace.Load(),
		})
	}
	return all
}

// Restore records the snapshots of PEs on other hosts, and skips the rest.
func (a *Area) Restore(snapshots []Snapshot) {
	for _, s := range snapshots {
		if a.hostOf[s.Rank] == a.host {
			continue
		}
		m := &a.members[s.Rank]
		m.joins.Store(s.Joins)
		m.leaves.Store(s.Leaves)
		m.started.Store(s.Started)
		m.finalizes.Store(s.Finalizes)
		m.pulse.Store(s.Pulse)
		a.Waits[s.Rank].Restore(s.Waits)
		if s.Rank == 0 && s.Joins > 0 {
			a.Stall.Store(s.Stall)
			a.Grace.Store(s.Grace)
		}
	}
}
