package pario

import (
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas/pario/internal/fileio"
)

// SetView makes the caller see only the elements that l picks, counted from a
// displacement in bytes, such as a header's size. It sets the caller's own pointer
// to 0, and does not affect accesses that have started. It is not collective.
func (f *File[T]) SetView(displacement int64, l Layout) {
	if displacement < 0 {
		panic(fmt.Sprintf("pario: SetView: negative displacement %d", displacement))
	}
	view := l.inBytes(f.typ.Size, int(displacement))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.view, f.own = &view, 0
}

// Size returns the length of the file in bytes, whatever the view.
func (f *File[T]) Size() (int64, error) { return fileio.Size(f.os) }

// length returns how many whole elements of a view the file holds.
func (f *file) length(view *pattern) (int, error) {
	size, err := fileio.Size(f.os)
	return view.before(int(size)) / f.typ.Size, err
}

// Seek moves the caller's own pointer as io.Seeker does, in elements of the view.
func (f *File[T]) Seek(offset int64, whence int) (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return 0, f.closedError("seek")
	}
	target, err := f.resolve(f.view, f.own, int(offset), whence)
	if err != nil {
		return 0, &fs.PathError{Op: "seek", Path: f.name, Err: err}
	}
	f.own = target
	return int64(target), nil
}

var seekKind = team.NewKind("pario.SeekShared", "offset", "whence")

// SeekShared is a collective call that moves the shared pointer as Seek moves the
// caller's own. The end is that of rank 0's view.
func (f *File[T]) SeekShared(offset int64, whence int) (position int64, err error) {
	f.mu.Lock()
	view := f.view
	f.mu.Unlock()
	err = f.runCollective("seek", seekKind, team.Args{A: int(offset), B: whence}, func() (err error) {
		f.team.Step()
		var target int
		if f.team.Rank() == 0 {
			current := int(atomic.LoadUint64(f.pointer))
			target, err = f.resolve(view, current, int(offset), whence)
			if err != nil {
				target = current
			}
			atomic.StoreUint64(f.pointer, uint64(target))
		}
		err = f.agree(f.team, "seek", err)
		position = int64(broadcast(f.team, target))
		return err
	})
	return position, err
}

func (f *file) resolve(view *pattern, current, offset, whence int) (target int, err error) {
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		target = current
	case io.SeekEnd:
		target, err = f.length(view)
	default:
		return 0, fmt.Errorf("whence %d is none of io.SeekStart, io.SeekCurrent and io.SeekEnd", whence)
	}
	switch {
	case err != nil:
		return 0, err
	case offset > maxOffset-target:
		return 0, fmt.Errorf("offset %d is beyond any file", offset)
	case target+offset < 0:
		return 0, fmt.Errorf("position %d is before the start", target+offset)
	}
	return target + offset, nil
}

// reserveShared moves the shared pointer on by n, but not past a limit, and
// returns where it was.
func (f *file) reserveShared(n, limit int) int {
	at := f.atPointer(rma.Atomic{Op: rma.Load})
	for {
		found := f.atPointer(rma.Atomic{Op: rma.CompareSwap, Compare: uint64(at), Value: uint64(at + within(at, n, limit))})
		if found == at {
			return at
		}
		at = found
	}
}

// within returns how many of n elements from at on lie before a limit.
func within(at, n, limit int) int { return max(min(n, limit-at), 0) }

// reserveOrdered is reserveShared for all members' elements at once.
func (f *file) reserveOrdered(n, limit int) int {
	t := f.team
	team.Exchange(t, n)
	before, total, at := 0, 0, 0
	for member := range t.Size() {
		if member == t.Rank() {
			before = total
		}
		total += *team.PayloadOf[int](t, member)
	}
	if t.Rank() == 0 {
		at = f.reserveShared(total, limit)
	}
	return broadcast(t, at) + before
}
