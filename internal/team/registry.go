package team

import (
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/job"
)

// Registry holds what a PE's teams have in common. It lasts as long as the process,
// since the team IDs carry on from one Init to the next.
type Registry struct {
	splits   atomic.Int64 // the source of team IDs
	live     sync.Map     // ID to *Team
	deadlock atomic.Pointer[error]

	mu        sync.Mutex
	resources map[int]Resource // by team ID
	lost      error            // the items that were undrained when their team was freed
}

// NewWorld returns the team of all PEs.
func (r *Registry) NewWorld(j *job.Job) *Team {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resources = map[int]Resource{}
	return r.add(&Team{job: j, id: WorldID, rank: j.Rank, size: j.Size, group: j.World})
}

func (r *Registry) add(t *Team) *Team {
	t.registry, t.usable, t.describe = r, true, t.describeCall
	r.live.Store(t.id, t)
	return t
}

func (r *Registry) remove(t *Team) {
	t.usable = false
	clear(t.scratch[:])
	r.live.Delete(t.id)
}

// ByID returns one of this PE's live teams, or nil.
func (r *Registry) ByID(id int) *Team {
	found, _ := r.live.Load(id)
	t, _ := found.(*Team)
	return t
}

// EndAll ends every team, before the arena is reset.
func (r *Registry) EndAll() {
	for _, t := range r.live.Range {
		r.remove(t.(*Team))
	}
}

// SetDeadlock records that this PE gave up on a collective call. It is now out of
// step with its peers, so the job cannot end well.
func (r *Registry) SetDeadlock(err error) { r.deadlock.CompareAndSwap(nil, &err) }

// Deadlock returns the first error given to SetDeadlock, or nil.
func (r *Registry) Deadlock() error {
	if err := r.deadlock.Load(); err != nil {
		return *err
	}
	return nil
}
