package control

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/shm"
)

// The hub's states, in which it only moves down, and what each event does:
//
//	           all arrive  a host fails  a host is lost     all have finished  Interrupt
//	starting   running     ended         ended                                 ended
//	running    they go on  ended         ended (1)          ended              inGrace
//	inGrace    they go on  it finishes   it finishes (2)    ended
//	ended                                (2)
//	stopped                              (2)
//
// Interrupt, or else the step to ended, decides the first cause.
// Stop leads to stopped, where the area is left alone.
//
//  1. A host that has finished and said goodbye is not lost. Nor is one that disconnects after Leave,
//     unless a PE calls Init again and needs it. The same goes for a PE that has exited with 0.
//  2. Drain returns the loss, if any PE has started.
type hubState int

const (
	starting hubState = iota
	running
	inGrace
	ended
	stopped
)

// ReplyLimit bounds the wait for a host that may be frozen. Reports then show it as last seen.
const ReplyLimit = time.Second

// Hub is the one of a job that gathers and decides.
type Hub struct {
	HubConfig
	plan       plan
	first      chan failure.Failure
	refreshing chan struct{} // a lock

	mu       sync.Mutex
	changed  sync.Cond
	state    hubState
	cause    *failure.Failure
	started  bool
	hurried  bool // the limit on silence is no longer the user's
	hosts    []spokeState
	warnings []string
	lost     []failure.Failure

	arrived           int
	filling, gathered map[int][]byte // of this allgather, and of the last
	gathers           int

	refreshes atomic.Int64 // how many have begun
	reach     shm.Reach    // of the last; guarded by refreshing

	joins      uint32           // the most of any PE
	departed   *failure.Failure // to be the cause once joins exceeds departedAt
	departedAt uint32
}

type spokeState struct {
	*Conn
	leaves         uint32
	finished, gone bool
}

// HubConfig describes a job to its hub.
type HubConfig struct {
	Area    *shm.Area // a new one that no PE uses, for the hub's view of the job
	HostOf  []int32   // by PE; PE 0 is on host 0
	Names   []string  // by host
	Timeout time.Duration
	Say     func(line string)
	Handle  func(host int, m Message) Message // gets the owner's own messages, as in Conn
}

// NewHub draws the job's secret, and has the area's Refresh ask the hosts.
func NewHub(c HubConfig) *Hub {
	h := &Hub{
		HubConfig: c, first: make(chan failure.Failure, 1), refreshing: make(chan struct{}, 1),
		plan:  plan{HostOf: c.HostOf, Names: c.Names, Journalled: c.Area.Journalled, Interactive: c.Area.Interactive},
		hosts: make([]spokeState, len(c.Names)), filling: map[int][]byte{},
	}
	h.changed.L = &h.mu
	_, _ = rand.Read(h.plan.Secret[:]) // never fails
	c.Area.Place(c.HostOf, c.Names, shm.NoHost)
	c.Area.Refresh = h.refresh
	return h
}

// Attach connects a host. If the connection is lost, explain gets the failure
// that the hub sees in that, and returns the one to report.
func (h *Hub) Attach(i int, stream io.ReadWriteCloser, explain func(failure.Failure) failure.Failure) *Conn {
	c := newConn(stream, h.Timeout)
	h.update(func() { h.hosts[i].Conn = c })
	c.serve(func(m Message) Message { return h.handle(i, m) }, func() { h.warnOfSilence(i) })
	go func() {
		lost, f := c.Wait() != nil, c.Loss(h.Names[i])
		if lost {
			f = explain(f)
		}
		h.update(func() { h.disconnect(i, lost, f) })
	}()
	return c
}

// update makes a change under the lock, and wakes all who wait for one.
func (h *Hub) update(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	h.changed.Broadcast()
}

func (h *Hub) await(holds func() bool) {
	for !holds() {
		h.changed.Wait()
	}
}

func (h *Hub) handle(i int, m Message) (reply Message) {
	switch m := m.(type) {
	case planQuery:
		p := h.plan
		p.Host = i
		return p
	case clockQuery:
		return host.Now()
	case viewQuery:
		v := view{Reach: h.refresh()}
		h.useArea(func() { v.PEs = h.Area.Snapshots(nil) })
		return v
	case arrival:
		h.update(func() { reply = h.gather(i, m) })
	case journal:
		h.useArea(func() { h.Area.RestoreJournal(m.PE, m.Bytes) })
	case joined:
		h.update(func() {
			h.joins = max(h.joins, uint32(m))
			h.checkDeparted()
		})
	case exited:
		h.update(func() {
			h.depart(m.Leaves, failure.Failure{Kind: failure.NeverJoined, PE: m.PE, Host: h.Names[i], Status: 1})
		})
	case finished:
		h.update(func() { h.finish(i, m) })
	default:
		return h.Handle(i, m)
	}
	return reply
}

func (h *Hub) useArea(use func()) {
	h.update(func() {
		if h.state < stopped {
			use()
		}
	})
}

// gather returns once all hosts have arrived, or with nil once the job has ended.
func (h *Hub) gather(i int, part arrival) Message {
	round := h.gathers
	h.hosts[i].leaves = max(h.hosts[i].leaves, part.Leaves)
	maps.Copy(h.filling, part.Addresses)
	if h.arrived++; h.arrived == len(h.hosts) && h.state < ended {
		h.gathered, h.filling, h.arrived, h.gathers = h.filling, map[int][]byte{}, 0, round+1
		h.state, h.started = max(h.state, running), true
		h.changed.Broadcast()
	}
	h.await(func() bool { return h.gathers > round || h.state >= ended })
	if h.gathers == round {
		return nil
	}
	return arrival{Addresses: h.gathered} // the next round cannot end without this host
}

func (h *Hub) finish(i int, m finished) {
	if h.state < stopped {
		h.Area.Restore(m.PEs)
	}
	for _, text := range m.Warnings {
		if !slices.Contains(h.warnings, text) {
			h.warnings = append(h.warnings, text)
		}
	}
	if m.Failure != nil && h.state != inGrace {
		m.Failure.Host = h.Names[i]
		h.end(*m.Failure)
	}
	h.hosts[i].finished = true
	if !slices.ContainsFunc(h.hosts, func(s spokeState) bool { return !s.finished }) {
		h.end(failure.Failure{})
	}
}

func (h *Hub) disconnect(i int, lost bool, f failure.Failure) {
	h.hosts[i].gone = true
	switch leaves := h.hosts[i].leaves; {
	case !lost && h.hosts[i].finished:
	case h.state < inGrace && leaves > 0:
		h.depart(leaves, f)
	case h.state < inGrace:
		if f.Kind == failure.Silent && len(h.hosts) > 1 && !slices.ContainsFunc(h.hosts, h.heardLately) {
			f.Kind = failure.AllSilent
		}
		h.end(f)
	case lost && h.started:
		if h.hurried && f.Kind == failure.Silent {
			f.Kind = failure.SilentAtEnd
		}
		h.lost = append(h.lost, f)
		h.finish(i, finished{})
	}
}

func (h *Hub) heardLately(s spokeState) bool {
	return s.Conn == nil || time.Duration(s.silence.Load()) < h.Timeout*3/4
}

// depart records that a PE or a host is gone for good, having left the job so often.
func (h *Hub) depart(leaves uint32, f failure.Failure) {
	if h.departed == nil || leaves < h.departedAt {
		h.departed, h.departedAt = &f, leaves
	}
	h.checkDeparted()
}

func (h *Hub) checkDeparted() {
	if h.departed != nil && h.joins > h.departedAt && h.state != inGrace {
		h.end(*h.departed)
	}
}

func (h *Hub) end(cause failure.Failure) {
	if h.state < ended {
		h.state, h.cause = ended, cmp.Or(h.cause, &cause)
		h.first <- *h.cause
	}
}

func (h *Hub) warnOfSilence(i int) {
	var needed bool
	h.update(func() { needed = h.state < ended && (h.hosts[i].leaves == 0 || h.joins > h.hosts[i].leaves) })
	if needed {
		h.Say(fmt.Sprintf("warning: %s has been silent for %v; the job ends if that lasts for %v", h.Names[i], SuspectAfter, h.Timeout))
	}
}

// Fail ends the job, unless it has a cause already.
func (h *Hub) Fail(cause failure.Failure) { h.update(func() { h.end(cause) }) }

// Cause returns what Ended gives, as soon as that is decided, and until then nil.
func (h *Hub) Cause() (cause *failure.Failure) {
	h.update(func() { cause = h.cause })
	return cause
}

// Ended gives the first cause of the job's end, which is zero if all PEs have ended well.
func (h *Hub) Ended() <-chan failure.Failure { return h.first }
