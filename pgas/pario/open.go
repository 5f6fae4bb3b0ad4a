package pario

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pario/internal/fileio"
)

var openKind = team.NewKind("pario.Open", "flags")

// Open opens a file for reading. It is collective, as are Create, OpenFile and Replace.
// All members must pass the same name: different ones end the job, as mismatched calls do.
// If that name does not lead them all to one file, as on hosts that do not share its
// directory, the call fails on all, and leaves no new file behind.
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
// or the new one, whole. It may also leave a hidden temporary file beside them, which the
// next Replace removes.
//
// Symbolic links are followed, even to a file that does not exist yet. The new file
// keeps the old one's mode, and as far as the user may set them, its owner, group
// and, on Linux, its ACL and extended attributes. Other hard links to the old file
// keep the old contents.
//
// Replace needs what a rename needs, and no permission on the old file: like mv, it
// replaces a read-only file, or another user's. The caller must be able to read, write and
// search the directory. If that is sticky, as /tmp is, Commit fails on another user's file.
func Replace[T any](t *pgas.Team, name string) (*File[T], error) {
	return open[T](t, name, replacing, 0)
}

func open[T any](t *pgas.Team, name string, flag int, perm fs.FileMode) (*File[T], error) {
	const call = "pario: Open"
	parent := (*team.Team)(t).Check(call)
	f := &File[T]{&file{
		name: name, typ: handle.TypeOf[T](call), view: &pattern{}, cycleSize: defaultCycleSize,
		finished: make(chan struct{}), unchecked: map[*Request]struct{}{},
	}}
	if f.typ.Size == 0 {
		panic(fmt.Sprintf("%s: type %s has size 0", call, f.typ.Name))
	}
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		return nil, fmt.Errorf("pario: files are little-endian and this machine is not: %w", errors.ErrUnsupported)
	}
	parent.Begin(openKind, f.typ, team.Args{A: flag, B: int(team.MixText(0, name))}, 0)
	parent.Detail(quoted(name))
	defer parent.End()
	o := opener{file: f.file, parent: parent, flag: flag, perm: perm}
	if flag == replacing {
		o.flag, o.replaces = os.O_RDWR|os.O_CREATE, true
	}
	f.writable = o.flag&(os.O_WRONLY|os.O_RDWR) != 0
	if err := o.open(); err != nil {
		err = errors.Join(err, o.removeIfCreated(), f.closeDescriptors())
		f.freeState(parent)
		return nil, err
	}
	f.team.Hold(resource{f.file})
	return f, nil
}

type quoted string

func (q quoted) String() string { return fmt.Sprintf("%q", string(q)) }

// opener is one member's part in opening a file. Rank 0 goes first, so that the
// file is made only once. It empties the file last, so that a failure loses nothing.
type opener struct {
	*file
	parent   *team.Team
	flag     int
	perm     fs.FileMode
	replaces bool

	identity fileio.Identity
	created  bool         // on rank 0: this call made the file
	restore  func() error // on rank 0: undoes fileio.LendAccess
}

// openResult is what rank 0 broadcasts after it has opened the file.
type openResult struct {
	sharedError
	token [16]byte
}

var errOtherFile = errors.New("the name leads to another file than on the team's first PE: use a path in a directory that all members share")

func (o *opener) open() (err error) {
	t := o.parent
	var root openResult
	if t.Rank() == 0 {
		root.set(o.openOnRoot(&root))
	}
	root = broadcast(t, root)
	if root.failed {
		return o.failure("open", t.WorldRank(0), root.cause())
	}
	before := broadcast(t, o.identity)
	if t.Rank() != 0 {
		err = o.openOnOthers(mem.Text(root.token[:]))
	}
	t.Step()
	if t.Rank() == 0 {
		err = errors.Join(o.restore(), o.identify())
	}
	after := broadcast(t, o.identity)
	if err == nil && !o.identity.Matches(before, after) {
		err = errOtherFile
	}
	if err := o.agree(t, "open", err); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w, though PE %d has it: use a path in a directory that all members share", err, t.WorldRank(0))
	} else if err != nil {
		return err
	}
	if err := o.shareState(t); err != nil {
		return err
	}
	o.team, err = t.Split(0, 0)
	if err != nil {
		return err
	}
	err = o.agree(t, "open", o.truncate())
	if err != nil {
		o.team.Free()
	}
	return err
}

func (o *opener) openOnRoot(root *openResult) (err error) {
	switch {
	case o.replaces:
		o.draft, err = fileio.NewDraft(o.name)
	case o.truncatesLate():
		o.os, o.created, err = fileio.Open(o.name, o.flag&^os.O_TRUNC, o.perm)
	default:
		o.os, o.created, err = fileio.Open(o.name, o.flag, o.perm)
	}
	if err != nil {
		return err
	}
	if o.replaces {
		o.os = o.draft.File
		mem.SetText(root.token[:], o.draft.Token)
	}
	if err := o.identify(); err != nil {
		return err
	}
	o.restore, err = fileio.LendAccess(o.os, o.flag)
	return err
}

func (o *opener) openOnOthers(token string) (err error) {
	if !o.replaces {
		o.os, err = os.OpenFile(o.name, o.flag&^(os.O_CREATE|os.O_EXCL|os.O_TRUNC), 0)
	} else {
		o.draft, err = fileio.OpenDraft(o.name, token)
	}
	if err != nil {
		return err
	}
	if o.replaces {
		o.os = o.draft.File
	}
	return o.identify()
}

func (o *opener) removeIfCreated() error {
	if !o.created {
		return nil
	}
	return fileio.RemoveIfEmpty(o.os)
}

func (o *opener) identify() error {
	info, err := o.os.Stat()
	if err != nil {
		return err
	}
	o.identity = fileio.Identify(o.os, info)
	o.allowsTwoPhase = info.Mode()&fs.ModeCharDevice == 0 && o.flag&fileio.Direct == 0
	return nil
}

// truncatesLate is false for a read-only descriptor, which cannot truncate.
func (o *opener) truncatesLate() bool {
	return o.flag&os.O_TRUNC != 0 && o.writable
}

// truncate leaves an empty file alone: ext4 flushes a truncated file when it is closed.
func (o *opener) truncate() error {
	if o.parent.Rank() != 0 || !o.truncatesLate() {
		return nil
	}
	info, err := o.os.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return err
	}
	return o.os.Truncate(0)
}
