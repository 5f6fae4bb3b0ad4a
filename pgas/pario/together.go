package pario

import (
	"io/fs"

	"github.com/goshmem/goshmem/internal/team"
)

// turn is a collective call's place in the file's order. The zero turn is that of
// an access that is alone.
type turn struct{ after, done chan struct{} }

// enter counts an access in, with f.mu held, and gives a collective one its turn.
func (f *file) enter(together bool) (t turn) {
	f.accesses.Add(1)
	if together {
		t = turn{f.lastTurn, make(chan struct{})}
		f.lastTurn = t.done
	}
	return t
}

// take runs a collective call when its turn has come.
func (f *file) take(t turn, kind *team.Kind, args team.Args, bytes int, body func() error) error {
	defer f.accesses.Done()
	if t.after != nil {
		<-t.after
	}
	defer close(t.done)
	f.team.Check("pario").Begin(kind, nil, args, bytes)
	defer f.team.End()
	return body()
}

func (f *file) inTurn(op string, kind *team.Kind, args team.Args, body func() error) error {
	f.mu.Lock()
	if f.closed {
		f.mu.Unlock()
		return f.closedError(op)
	}
	t := f.enter(true)
	f.mu.Unlock()
	return f.take(t, kind, args, 0, body)
}

func (f *file) closedError(op string) error {
	return &fs.PathError{Op: op, Path: f.name, Err: fs.ErrClosed}
}

// idle reports, with f.mu held, whether the caller's collective calls have all ended.
func (f *file) idle() bool {
	select {
	case <-f.lastTurn:
		return true
	default:
		return f.lastTurn == nil
	}
}

// fromFirst is a sync step that gives all members rank 0's value.
func fromFirst[T any](t *team.Team, value T) T {
	team.Exchange(t, value)
	return *team.PayloadOf[T](t, 0)
}
