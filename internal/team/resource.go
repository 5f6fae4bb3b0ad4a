package team

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Resource is something that a team holds open, such as a file.
type Resource interface {
	// Finish is a collective call that closes it at the last Finalize.
	Finish() error
	// Abandon cleans up what it can without blocking, since the PE has failed.
	Abandon()
	// String names it in a warning.
	String() string
}

var (
	resourcesMu sync.Mutex
	resources   = map[int]Resource{} // by team ID

	deadlock atomic.Pointer[error]
)

// Hold makes r the team's resource, until Release.
func (t *Team) Hold(r Resource) {
	resourcesMu.Lock()
	defer resourcesMu.Unlock()
	resources[t.id] = r
}

// Release forgets the team's resource.
func (t *Team) Release() {
	resourcesMu.Lock()
	defer resourcesMu.Unlock()
	delete(resources, t.id)
}

// held lists resources by team ID. All PEs agree on that order, so overlapping
// teams cannot wait for each other.
func held() (list []Resource) {
	resourcesMu.Lock()
	defer resourcesMu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(resources)) {
		list = append(list, resources[id])
	}
	return list
}

// FinishResources closes what the program left open. All PEs call it.
func FinishResources() (err error) {
	for _, r := range held() {
		err = errors.Join(err, r.Finish())
	}
	return err
}

// AbandonResources is FinishResources for a PE that cannot wait. It returns what was open.
func AbandonResources() []Resource {
	list := held()
	for _, r := range list {
		r.Abandon()
	}
	return list
}

// SetDeadlock records that this PE gave up on a collective call. It is now out of
// step with its peers, so the job cannot end well.
func SetDeadlock(err error) { deadlock.CompareAndSwap(nil, &err) }

// Deadlock returns the first error given to SetDeadlock, or nil.
func Deadlock() error {
	if err := deadlock.Load(); err != nil {
		return *err
	}
	return nil
}
