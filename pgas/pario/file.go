package pario

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/callsite"
	"github.com/goshmem/goshmem/internal/elem"
	"github.com/goshmem/goshmem/internal/fileio"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/raw"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/internal/team"
)

// File is a file of Ts that the members of a team have opened together. A
// File[byte] is an io.ReadWriteSeeker, io.ReaderAt and io.WriterAt.
type File[T any] struct{ file }

// file is the part of a File that deals in bytes.
type file struct {
	name  string
	typ   *elem.Type
	team  *team.Team // the file's own, so that its calls can run beside the program's
	os    *os.File
	draft *fileio.Draft // on rank 0, if the file replaces another

	isReplacement bool
	shared        *atomic.Int64 // the shared pointer, in rank 0's arena
	arena         *job.Arena    // on rank 0
	sharedBlock   alloc.Block
	accesses      sync.WaitGroup

	mu        sync.Mutex
	closed    bool
	view      *pattern
	own       int // the PE's own pointer
	cycleSize int
	lastTurn  chan struct{} // closed when the latest collective call has ended
	writeErr  error         // the first
}

var (
	openKind   = team.NewKind("pario.Open", "flags")
	syncKind   = team.NewKind("pario.Sync")
	closeKind  = team.NewKind("pario.Close")
	commitKind = team.NewKind("pario.Commit")
)

// Open opens a file for reading. It is a collective call, as are its siblings.
func Open[T any](t *pgas.Team, name string) (*File[T], error) {
	return OpenFile[T](t, name, os.O_RDONLY, 0)
}

// Create makes a file, or empties it, and opens it for reading and writing.
func Create[T any](t *pgas.Team, name string) (*File[T], error) {
	return OpenFile[T](t, name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// OpenFile is os.OpenFile for a team. In place of os.O_APPEND, seek to the end.
func OpenFile[T any](t *pgas.Team, name string, flag int, perm fs.FileMode) (*File[T], error) {
	if flag&os.O_APPEND != 0 {
		panic("pario: OpenFile: O_APPEND would defeat every offset; use Seek or SeekShared with io.SeekEnd")
	}
	return open[T](t, name, flag, perm)
}

// replacing is the flag of Replace.
const replacing = -1

// Replace opens an empty file that takes the place of name at [File.Commit], or
// is thrown away at Close. A job that is killed at any moment leaves the old file
// or the new one, whole. It may also leave a hidden draft beside them, which the
// next Replace removes.
func Replace[T any](t *pgas.Team, name string) (*File[T], error) {
	return open[T](t, name, replacing, 0)
}

func open[T any](t *pgas.Team, name string, flag int, perm fs.FileMode) (*File[T], error) {
	const call = "pario: Open"
	parent := (*team.Team)(t).Check(call)
	f := &File[T]{file{name: name, typ: elem.Of[T](call), view: &pattern{}, cycleSize: defaultCycleSize, isReplacement: flag == replacing}}
	if f.typ.Size == 0 {
		panic(fmt.Sprintf("%s: type %s has size 0", call, f.typ.Name))
	}
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		return nil, fmt.Errorf("pario: files are little-endian and this machine is not: %w", errors.ErrUnsupported)
	}
	parent.Begin(openKind, f.typ, team.Args{A: flag, B: int(team.MixText(0, name))}, 0)
	parent.Detail(quoted(name))
	defer parent.End()
	err := f.openTogether(parent, flag, perm)
	if err == nil {
		f.team, err = parent.Split(0, 0)
	}
	if err != nil {
		return nil, errors.Join(err, f.release())
	}
	return f, nil
}

type quoted string

func (q quoted) String() string { return fmt.Sprintf("%q", string(q)) }

// opening is what rank 0 tells the others.
type opening struct {
	shared int // the location of the shared pointer
	token  [32]byte
}

// openTogether has rank 0 go first, so that a file is made or emptied only once.
func (f *file) openTogether(t *team.Team, flag int, perm fs.FileMode) error {
	var first opening
	var err error
	if t.Rank() == 0 {
		first, err = f.openFirst(t, flag, perm)
	}
	if err := f.agree(t, "open", err); err != nil {
		return err
	}
	team.Share(t, first)
	first = *team.Shared[opening](t, 0)
	f.shared = raw.At[atomic.Int64](t.Job().Bytes(first.shared, 8))
	switch {
	case t.Rank() == 0:
	case f.isReplacement:
		_, prefix := fileio.DraftName(f.name)
		f.os, err = os.OpenFile(prefix+raw.Text(first.token[:]), os.O_RDWR, 0)
	default:
		f.os, err = os.OpenFile(f.name, flag&^(os.O_CREATE|os.O_EXCL|os.O_TRUNC), 0)
	}
	return f.agree(t, "open", err)
}

func (f *file) openFirst(t *team.Team, flag int, perm fs.FileMode) (o opening, err error) {
	f.arena = t.Job().Arena
	if f.sharedBlock, err = f.arena.Alloc(8); err != nil {
		return o, err
	}
	o.shared = f.sharedBlock.Offset
	if !f.isReplacement {
		f.os, err = os.OpenFile(f.name, flag, perm)
		return o, err
	}
	var token string
	if f.draft, token, err = fileio.NewDraft(f.name); err == nil {
		f.os = f.draft.File
		raw.SetText(o.token[:], token)
	}
	return o, err
}

// release gives back what this member holds, once no other uses it.
func (f *file) release() (err error) {
	if f.draft != nil {
		err = f.draft.Discard()
	}
	if f.os != nil {
		err = errors.Join(err, f.os.Close())
	}
	if f.arena != nil {
		f.arena.Free(f.sharedBlock)
	}
	return err
}

// Sync is a collective call that puts all members' completed writes on disk.
func (f *File[T]) Sync() error {
	return f.inTurn("sync", syncKind, team.Args{}, func() (err error) {
		f.team.Meet()
		if f.team.Rank() == 0 {
			err = f.os.Sync()
		}
		return f.agree(f.team, "sync", err)
	})
}

// Close is a collective call that waits for the caller's requests and closes the
// file. A replacement that was not committed is thrown away. After Close or Commit
// it returns fs.ErrClosed at once, and when deferred in a PE that panics, nil.
func (f *File[T]) Close() error {
	if callsite.Panicking() {
		return nil
	}
	return f.finish("close", closeKind, func() error { return nil })
}

// Commit is Close for a file from [Replace] that is to be kept. If any member's
// write has failed, it returns that error and leaves the old file as it was.
func (f *File[T]) Commit() error {
	if !f.isReplacement {
		panic(fmt.Sprintf("pario: Commit: %q was not opened with Replace", f.name))
	}
	return f.finish("replace", commitKind, func() error {
		if err := f.agree(f.team, "replace", f.writeErr); err != nil {
			return err
		}
		var err error
		if f.draft != nil {
			err = f.draft.Commit()
		}
		return f.agree(f.team, "replace", err)
	})
}

func (f *file) finish(op string, kind *team.Kind, last func() error) error {
	f.mu.Lock()
	wasClosed := f.closed
	f.closed = true
	f.mu.Unlock()
	if wasClosed {
		return f.closedError(op)
	}
	f.accesses.Wait()

	f.team.Check("pario: Close").Begin(kind, nil, team.Args{}, 0)
	defer f.team.Free()
	defer f.team.End()
	f.team.Meet()
	err := last()
	return errors.Join(err, f.agree(f.team, op, f.release()))
}
