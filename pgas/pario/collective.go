package pario

import (
	"io/fs"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
)

// queuePlace orders a file's collective calls: each waits for the previous one's done channel.
type queuePlace struct{ previous, done chan struct{} }

// enter registers an access, with f.mu held, and queues a collective one.
func (f *file) enter(together bool) (place queuePlace) {
	f.accesses.Add(1)
	if together {
		place = queuePlace{f.lastCollective, make(chan struct{})}
		f.lastCollective = place.done
	}
	return place
}

// runQueued runs a collective call once the previous one has ended.
func (f *file) runQueued(place queuePlace, kind *team.Kind, args team.Args, bytes int, body func() error) error {
	defer f.accesses.Done()
	if place.previous != nil {
		<-place.previous
	}
	defer close(place.done)
	f.team.Check("pario").Begin(kind, nil, args, bytes)
	defer f.team.End()
	return body()
}

func (f *file) runCollective(op string, kind *team.Kind, args team.Args, body func() error) error {
	f.mu.Lock()
	if f.closed {
		f.mu.Unlock()
		return f.closedError(op)
	}
	place := f.enter(true)
	f.mu.Unlock()
	return f.runQueued(place, kind, args, 0, body)
}

func (f *file) closedError(op string) error {
	return &fs.PathError{Op: op, Path: f.name, Err: fs.ErrClosed}
}

// idle reports, with f.mu held, whether the caller's collective calls have all ended.
func (f *file) idle() bool {
	select {
	case <-f.lastCollective:
		return true
	default:
		return f.lastCollective == nil
	}
}

// broadcast is a sync step that gives all members rank 0's value.
func broadcast[T any](t *team.Team, value T) T {
	if t.Rank() == 0 {
		*mem.At[T](t.NextPayload()) = value
	}
	t.Step()
	return *team.PayloadOf[T](t, 0)
}
