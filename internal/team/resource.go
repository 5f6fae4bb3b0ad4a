package team

import (
	"errors"
	"maps"
	"slices"
)

// Resource is something that a team holds open, such as a file.
type Resource interface {
	// Finish is a collective call that closes it at the last Finalize.
	Finish() error
	// Abandon cleans up what it can without blocking, since the PE has failed. It
	// reports whether writes may be lost.
	Abandon() (atRisk bool)
	// String names it in a warning.
	String() string
}

// Hold makes r the team's resource, until Release.
func (t *Team) Hold(r Resource) {
	t.registry.mu.Lock()
	defer t.registry.mu.Unlock()
	t.registry.resources[t.id] = r
}

// Release forgets the team's resource.
func (t *Team) Release() {
	t.registry.mu.Lock()
	defer t.registry.mu.Unlock()
	delete(t.registry.resources, t.id)
}

// held lists resources by team ID. All PEs agree on that order, so overlapping
// teams cannot wait for each other.
func (r *Registry) held() (list []Resource) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(r.resources)) {
		list = append(list, r.resources[id])
	}
	return list
}

// FinishResources closes what the program left open. All PEs call it.
func (r *Registry) FinishResources() (err error) {
	for _, resource := range r.held() {
		err = errors.Join(err, resource.Finish())
	}
	return err
}

// AbandonResources is FinishResources for a PE that cannot wait. It returns those
// whose writes may be lost.
func (r *Registry) AbandonResources() (atRisk []Resource) {
	for _, resource := range r.held() {
		mayLose := resource.Abandon()
		if mayLose {
			atRisk = append(atRisk, resource)
		}
	}
	return atRisk
}
