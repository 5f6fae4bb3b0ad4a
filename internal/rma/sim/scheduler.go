package sim

import (
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

// scheduler gives each write a random time at which it is due, so writes overtake each
// other. A Fence raises a floor under the times of later writes to the same PE.
type scheduler struct {
	random  *rand.Rand
	fences  int
	targets map[int]*target // the PEs for which something is held
}

type target struct {
	writes []write // by due time, and then in the program's order
	reads  []func()
	floor  time.Duration // when the last write before the latest Fence is due
	fences int           // scheduler.fences when floor was set
}

type write struct {
	due   time.Duration
	start func()
}

const (
	// Most writes go at once, so that right programs stay quick. The long delay outlasts
	// the waking of a reader, which therefore sees the gap.
	shortDelay = 50 * time.Microsecond
	longDelay  = 2 * time.Millisecond

	maxHeld = 256 // writes for one PE; more start early
)

func (s *scheduler) delay() time.Duration {
	switch s.random.IntN(10) {
	case 0:
		return time.Duration(s.random.Int64N(int64(longDelay)))
	case 1, 2:
		return time.Duration(s.random.Int64N(int64(shortDelay)))
	}
	return 0
}

// target brings a PE's floor up to date. All that it holds came before any Fence since.
func (s *scheduler) target(pe int) *target {
	t := s.targets[pe]
	if t == nil {
		t = new(target)
		s.targets[pe] = t
	}
	if t.fences != s.fences && len(t.writes) > 0 {
		t.floor = t.writes[len(t.writes)-1].due
	}
	t.fences = s.fences
	return t
}

// HoldWrite implements rma.Scheduler.
func (s *scheduler) HoldWrite(pe int, start func()) {
	t, now := s.target(pe), host.Now()
	due := max(now+s.delay(), t.floor)
	t.writes = slices.Insert(t.writes, t.dueBy(due), write{due, start})
	t.start(max(t.dueBy(now), len(t.writes)-maxHeld))
}

// dueBy counts the writes that are due at a given time.
func (t *target) dueBy(at time.Duration) int {
	return sort.Search(len(t.writes), func(i int) bool { return t.writes[i].due > at })
}

// start starts the first n writes.
func (t *target) start(n int) {
	for _, w := range t.writes[:n] {
		w.start()
	}
	t.writes = slices.Delete(t.writes, 0, n)
}

// HoldRead implements rma.Scheduler. It holds every read as long as it may.
func (s *scheduler) HoldRead(pe int, start func()) {
	t := s.target(pe)
	t.reads = append(t.reads, start)
}

// Fence implements rma.Scheduler.
func (s *scheduler) Fence() { s.fences++ }

// StartFenced implements rma.Scheduler.
func (s *scheduler) StartFenced(pe int) {
	t := s.target(pe)
	t.start(t.dueBy(t.floor))
}

// Quiet implements rma.Scheduler. It hurries no write, or a Barrier after an unfenced
// flag would close the gap in which a reader could see the flag without the data.
func (s *scheduler) Quiet(pe int, started func()) {
	t := s.target(pe)
	for _, start := range t.reads {
		start()
	}
	t.reads = nil
	last := write{start: started}
	if len(t.writes) > 0 {
		last.due = t.writes[len(t.writes)-1].due
	}
	t.writes = append(t.writes, last)
}

// Holds implements rma.Scheduler.
func (s *scheduler) Holds(pe int) bool {
	t := s.targets[pe]
	return t != nil && len(t.writes)+len(t.reads) > 0
}

// StartDue implements rma.Scheduler.
func (s *scheduler) StartDue() (holding bool) {
	for pe, t := range s.targets {
		t.start(t.dueBy(host.Now()))
		holding = holding || len(t.writes) > 0
		if !s.Holds(pe) {
			delete(s.targets, pe)
		}
	}
	return holding
}
