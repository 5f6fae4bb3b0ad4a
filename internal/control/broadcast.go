package control

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/shm"
)

// This file has what the hub asks of all hosts at once.

func (h *Hub) eachConn(do func(*Conn)) {
	h.update(func() {
		for _, s := range h.hosts {
			if s.Conn != nil {
				do(s.Conn)
			}
		}
	})
}

// callAll asks every host, if the PEs have started, and records the snapshots that come in time.
func (h *Hub) callAll(m Message, limit time.Duration) (reach shm.Reach) {
	var calls sync.WaitGroup
	h.update(func() {
		for i := 0; h.started && i < len(h.hosts); i++ {
			s := &h.hosts[i]
			calls.Go(func() {
				reply, err := s.Call(m, limit)
				v, _ := reply.(view)
				h.useArea(func() {
					if !s.finished { // or else its last snapshots are here
						h.Area.Restore(v.PEs)
						reach = max(reach, reachAfter(err))
					}
				})
			})
		}
	})
	calls.Wait()
	return reach
}

func reachAfter(err error) shm.Reach {
	switch {
	case err == nil:
		return shm.AllAnswered
	case errors.Is(err, errLate):
		return shm.SomeLate
	}
	return shm.SomeGone
}

// refresh fetches every host's snapshots. Callers share a round that began after their call.
func (h *Hub) refresh() shm.Reach {
	before := h.refreshes.Load()
	h.refreshing <- struct{}{}
	defer func() { <-h.refreshing }()
	if h.refreshes.CompareAndSwap(before, before+1) {
		h.reach = h.callAll(snapshotQuery{}, ReplyLimit)
	}
	return h.reach
}

// Broadcast sends one of the owner's messages to every host that is attached.
func (h *Hub) Broadcast(m Message) { h.eachConn(func(c *Conn) { c.Send(m) }) }

// Suspend stops the PEs on all hosts, once they have started, or continues them. In between,
// the hosts bear any silence of the hub's, so its process may stop too.
func (h *Hub) Suspend(suspend bool) {
	h.update(func() { h.await(func() bool { return h.state > starting }) })
	h.Broadcast(Suspend(suspend))
	h.refresh() // its replies show that the message has gone out
}

// Interrupt begins a grace period, in which a failure neither ends the job nor changes its
// cause: another host may still be saving its state. The owner passes on the signal.
func (h *Hub) Interrupt(cause failure.Failure, grace time.Duration) {
	h.update(func() {
		if h.state == starting {
			h.end(cause)
		}
		h.cause = cmp.Or(h.cause, &cause)
		h.state = max(h.state, inGrace)
	})
	h.limitSilence(SuspectAfter + grace)
}

// limitSilence spares the user the whole timeout, in a job that can no longer succeed.
func (h *Hub) limitSilence(limit time.Duration) {
	h.eachConn(func(c *Conn) {
		h.hurried = true
		c.LimitSilence(limit)
	})
}

// Hurry is for a user who will wait no longer for Stop or Drain. A host may then miss only a few heartbeats.
func (h *Hub) Hurry() { h.limitSilence(3 * time.Second) }

// Stop tells all hosts the cause of the end, and fetches their journals, for up to a limit.
// The hub is then done with its area. It returns the hosts' warnings.
func (h *Hub) Stop(cause failure.Failure, limit time.Duration) (warnings []string) {
	h.Fail(cause)
	if cause.Status != 0 {
		h.limitSilence(SuspectAfter)
	}
	h.callAll(Stop{cause}, limit)
	h.update(func() { h.state, warnings = stopped, slices.Clone(h.warnings) })
	return warnings
}

// Drain follows Stop, and waits until every host has said goodbye or is lost. It
// returns the losses that came too late to be the cause.
func (h *Hub) Drain() (lost []failure.Failure) {
	h.update(func() {
		h.await(func() bool {
			return !h.started || !slices.ContainsFunc(h.hosts, func(s spokeState) bool { return !s.gone })
		})
		lost = slices.Clone(h.lost)
	})
	return lost
}

// Close says goodbye to all hosts.
func (h *Hub) Close() { h.eachConn((*Conn).Close) }
