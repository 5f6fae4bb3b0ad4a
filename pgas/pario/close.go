package pario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/shm"
	"github.com/goshmem/goshmem/internal/team"
)

var (
	closeKind  = team.NewKind("pario.Close")
	commitKind = team.NewKind("pario.Commit")
)

const (
	deadlockAfter = 1500 * time.Millisecond // how long every PE must have been blocked
	maxPanicDelay = time.Second             // how long Close may delay a panic
)

// Close is a collective call that waits for the caller's requests and closes the
// file. It returns the error of a started write that nobody has waited for. A
// replacement that was not committed is thrown away. After Close or Commit it
// returns fs.ErrClosed at once.
//
// Close may be deferred. It waits for slow members without limit, but if every PE
// of the job has been blocked in this library for 1.5 s, it returns an error, so
// that a PE that is returning an error of its own can report it. The job then fails.
// Among a panic's deferred calls, even after recover, it waits only 1 s. It then
// returns nil and goes on in the background, and the end of the job waits for it.
func (f *File[T]) Close() error {
	if err := f.markClosed("close"); err != nil {
		return err
	}
	if !diag.Panicking() {
		return f.close()
	}
	resource{&f.file}.Abandon() // at once: the process may exit before close returns
	result := make(chan error, 1)
	go func() { result <- f.close() }()
	select {
	case err := <-result:
		return err
	case <-time.After(maxPanicDelay):
		return nil // a caller that exits on an error would hide its panic
	}
}

// Commit is Close for a file from [Replace] that is to be kept. If any member's
// write has failed, it returns that error and leaves the old file as it was.
func (f *File[T]) Commit() error {
	if f.draft == nil {
		panic(fmt.Sprintf("pario: Commit: %q was not opened with Replace", f.name))
	}
	if err := f.markClosed("replace"); err != nil {
		return err
	}
	defer f.markFinished()
	return f.finish("replace", commitKind, func() (err error) {
		if err := f.agree(f.team, "replace", f.writeErr); err != nil {
			return err
		}
		if f.team.Rank() == 0 {
			err = f.draft.Commit()
		}
		return f.agree(f.team, "replace", err)
	})
}

// markClosed refuses further calls, and fails if the file was closed already.
func (f *file) markClosed(op string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return f.closedError(op)
	}
	f.closed = true
	return nil
}

func (f *file) markFinished() {
	f.team.Release()
	close(f.finished)
}

func (f *file) close() error {
	defer f.markFinished()
	if err := f.awaitClosers(); err != nil {
		resource{f}.Abandon() // the descriptors stay open, since requests may still use them
		f.team.Registry().SetDeadlock(err)
		return err
	}
	return f.finish("close", closeKind, func() error { return f.agree(f.team, "write", f.uncheckedError()) })
}

// gaveUp, stored in sharedState.closers, keeps it negative however many members arrive.
const gaveUp = math.MinInt32

// awaitClosers blocks until all members are in Close, or the job is deadlocked.
// It uses a counter of its own: a sync step could not be given up, and would end
// the job as a mismatch if the others were in another call on this file.
func (f *file) awaitClosers() error {
	closers, event, size := &f.shared.closers, f.shared.closeEvent.Eventcount(), int64(f.team.Check("pario: Close").Size())
	arrived := closers.Add(1)
	if arrived == size {
		event.Notify()
		return nil
	}
	ctx, stop := f.team.Job().Area.UntilDeadlock(deadlockAfter)
	defer stop()
	_ = park.Until(ctx, event, func() bool { // the counter says how it ended
		n := closers.Load()
		return n == size || n < 0
	}, func() string { return fmt.Sprintf("pario.Close(%q)", f.name) })
	for n := closers.Load(); n != size; n = closers.Load() {
		swapped := closers.CompareAndSwap(n, gaveUp) // so that a late member fails too
		if swapped {
			event.Notify()
			return f.failure("close", f.team.Job().Rank, fmt.Errorf(
				"deadlock: all members must make the same calls in the same order\n%s", f.team.Job().Area.Table(nil)))
		}
	}
	return nil
}

// uncheckedError returns the error of a started write on which nobody called Wait.
func (f *file) uncheckedError() (err error) {
	f.mu.Lock()
	requests := slices.Collect(maps.Keys(f.unchecked))
	f.mu.Unlock()
	for _, r := range requests {
		<-r.done
		err = cmp.Or(err, r.err)
	}
	return err
}

func (f *file) finish(op string, kind *team.Kind, last func() error) error {
	f.accesses.Wait()
	f.team.Check("pario: Close").Begin(kind, nil, team.Args{}, 0)
	defer f.team.Free()
	defer f.team.End()
	f.team.Step()
	err := last()
	err = errors.Join(err, f.agree(f.team, op, f.closeDescriptors()))
	f.freeShared(f.team)
	return err
}

func (f *file) closeDescriptors() error {
	switch {
	case f.draft != nil:
		return errors.Join(f.draft.Discard(), f.draft.Close())
	case f.os != nil:
		return f.os.Close()
	}
	return nil
}

// freeShared is a sync step, after which no member uses the shared state.
func (f *file) freeShared(t *team.Team) {
	t.Step()
	t.Job().Arena.Free(f.sharedBlock)
}

// resource is a file as a team.Resource, which the end of the job closes if it is still open.
type resource struct{ *file }

func (f resource) String() string { return quoted(f.name).String() }

// Finish closes the file with a warning.
func (f resource) Finish() error {
	if err := f.markClosed("close"); err != nil { // another goroutine is closing it
		<-f.finished
		return nil
	}
	switch {
	case f.team.Rank() != 0:
	case f.draft != nil:
		shm.Say(fmt.Sprintf("warning: the replacement for %q was never committed, and is thrown away", f.name))
	default:
		shm.Say(fmt.Sprintf("warning: %q was never closed", f.name))
	}
	return f.close()
}

// Abandon removes an uncommitted replacement.
func (f resource) Abandon() {
	if f.draft != nil {
		_ = f.draft.Discard() // or else the next Replace removes it
	}
}
