package pario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/team"
)

var (
	closeKind  = team.NewKind("pario.Close")
	commitKind = team.NewKind("pario.Commit")
)

// Close is a collective call that waits for the caller's requests and closes the
// file. It returns the error of a started write that nobody has waited for. A
// replacement that was not committed is thrown away. After Close or Commit it
// returns fs.ErrClosed at once.
//
// Close may be deferred. It waits for slow members without limit. But a PE that is
// returning an error must get to report it, so Close gives up on a deadlock. It returns
// an error then, as do this PE's later calls of Close, and the job fails. A deadlock
// is that for over a second (10 ms a PE, if that is longer), on every PE of the job:
//
//   - the body is in a collective call, a Lock, or a send or receive that names another
//     PE, or else it is blocked on a channel or package sync while another goroutine is
//     in a collective call; and
//   - no goroutine computes, sleeps, or waits for input or output.
//
// So a body in wait.Until, or in a receive from any source, keeps Close waiting. Close
// cannot see timers: if all that holds and only a timer would end it, it gives up wrongly.
// Use time.Sleep for such a delay.
//
// Among a panic's deferred calls, even after recover, it waits only 1 s. It then
// returns nil and goes on in the background, and the end of the job waits for it.
func (f *File[T]) Close() error {
	if err := f.markClosed("close"); err != nil {
		return err
	}
	if !diag.Panicking() {
		return f.close()
	}
	resource{f.file}.Abandon() // at once: the process may exit before close returns
	return team.CloseDuringPanic(f.close)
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
		if f.team.Rank() != 0 && leads(f.team) { // the other nodes' data too must precede the rename
			err = f.os.Sync()
		}
		if err := f.agree(f.team, "replace", err); err != nil {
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
	err := f.team.Registry().Deadlock()
	if err == nil {
		err = f.awaitClosers()
	}
	if err != nil {
		f.team.Registry().SetDeadlock(err)
		f.abandon()
		return err
	}
	defer f.markFinished()
	return f.finish("close", closeKind, func() error { return f.agree(f.team, "write", f.uncheckedError()) })
}

// awaitClosers blocks until all members are in Close, or the job is deadlocked.
func (f *file) awaitClosers() error {
	t := f.team.Check("pario: Close")
	if err := f.closing.Await(func() string { return fmt.Sprintf("pario.Close(%q)", f.name) }); err != nil {
		return f.failure("close", t.Job().Rank, err)
	}
	return nil
}

// abandon ends a Close that gave up. The descriptors stay open, since requests may still
// use them. If any is a write, the team holds on to the file, so that a warning names it.
func (f *file) abandon() {
	resource{f}.Abandon()
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.unchecked) == 0 {
		f.team.Release()
	}
	close(f.finished)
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
	f.freeState(f.team)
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

// resource is a file as a team.Resource, which the end of the job closes if it is still open.
type resource struct{ *file }

func (f resource) String() string { return quoted(f.name).String() }

// Finish closes the file with a warning, or with an error if that loses its contents.
func (f resource) Finish() error {
	if err := f.markClosed("close"); err != nil { // another goroutine is closing it
		<-f.finished
		return nil
	}
	switch {
	case f.draft != nil && !diag.Panicking(): // an error could hide the panic
		return errors.Join(f.close(), fmt.Errorf("the replacement for %q was never committed, and is thrown away: call Commit, or Close to discard it", f.name))
	case f.team.Rank() != 0:
	case f.draft != nil:
		diag.Say(fmt.Sprintf("warning: the replacement for %q was never committed, and is thrown away", f.name))
	default:
		diag.Say(fmt.Sprintf("warning: %q was never closed", f.name))
	}
	return f.close()
}

// Abandon removes an uncommitted replacement.
func (f resource) Abandon() (atRisk bool) {
	if f.draft != nil {
		_ = f.draft.Discard() // or else the next Replace removes it
	}
	return f.writable
}
