package shm

import (
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/park"
)

// member holds what exists once for each PE.
type member struct {
	joins, leaves atomic.Uint32 // how many first Inits and last Finalizes it has called
	started       atomic.Bool
	wrapped       atomic.Bool
	finalizes     atomic.Int64
	pulse         atomic.Uint64
	_             [96]byte
}

// queues holds the lists to which a PE's peers add.
type queues struct {
	inbox       Inbox
	remoteFrees atomic.Int64
	_           [88]byte
}

// Inbox is where senders of messages find a PE.
type Inbox struct {
	Newest atomic.Int64 // the head of the list of its channels
	Event  park.EventcountStorage

	Overflow      atomic.Bool // a sender has found its ring full
	OverflowEvent park.EventcountStorage
}

// Inbox returns a PE's inbox.
func (a *Area) Inbox(pe int) *Inbox { return &a.queues[pe].inbox }

// RemoteFrees returns the head of the list of a PE's arena blocks that peers have freed.
func (a *Area) RemoteFrees(pe int) *atomic.Int64 { return &a.queues[pe].remoteFrees }

// Pulse returns the word in which a PE's transport shows that it is able to run.
func (a *Area) Pulse(pe int) *atomic.Uint64 { return &a.members[pe].pulse }

// Finalizes returns the count of the calls of Finalize that a PE has entered.
func (a *Area) Finalizes(pe int) *atomic.Int64 { return &a.members[pe].finalizes }

// Join records that a PE is active. It does nothing if the PE already is.
func (a *Area) Join(pe int) {
	a.members[pe].joins.Store(a.Leaves(pe) + 1)
	a.Uplink.Joins.post()
}

// SetStarted records that a PE has passed the start-up barrier.
func (a *Area) SetStarted(pe int) { a.members[pe].started.Store(true) }

// Started reports whether a PE has passed the start-up barrier.
func (a *Area) Started(pe int) bool { return a.members[pe].started.Load() }

// Leave records a PE's last Finalize, and empties its inbox for a later Init.
func (a *Area) Leave(pe int) {
	a.Inbox(pe).Newest.Store(0)
	a.members[pe].leaves.Add(1)
}

// Joined reports whether a PE has ever called Init.
func (a *Area) Joined(pe int) bool { return a.members[pe].joins.Load() != 0 }

// Active reports whether a PE is between a first Init and its last Finalize.
func (a *Area) Active(pe int) bool { return a.members[pe].joins.Load() != a.Leaves(pe) }

// Leaves returns how many times a PE has left the job.
func (a *Area) Leaves(pe int) uint32 { return a.members[pe].leaves.Load() }

// LeftEarly reports whether peers still need a PE that has ended: it had not
// finalized, or another PE has joined more often.
func (a *Area) LeftEarly(pe int) bool {
	leaves := a.Leaves(pe)
	return a.MostJoins() > leaves
}

// MostJoins returns the most times that any PE has joined the job.
func (a *Area) MostJoins() (most uint32) {
	for i := range a.members {
		most = max(most, a.members[i].joins.Load())
	}
	return most
}
