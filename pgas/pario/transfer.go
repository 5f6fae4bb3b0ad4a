package pario

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas/pario/internal/fileio"
)

// mover moves buffers to or from consecutive bytes of a file.
type mover func(file *os.File, buffers [][]byte, offset int) (int, error)

// direction is reading or writing.
type direction struct {
	op                          string
	move                        mover
	pastLimit                   error
	eventKind                   string // of an independent access
	collectiveKind, orderedKind *team.Kind
}

var (
	reading = newDirection("read", "pario.Read", fileio.ReadAt, io.EOF)
	writing = newDirection("write", "pario.Write", fileio.WriteAt, fileio.ErrTooFar)
)

func newDirection(op, name string, move mover, pastLimit error) *direction {
	return &direction{op, move, pastLimit, name, team.NewKind(name+" together", "cycle size"), team.NewKind(name+" in order", "cycle size")}
}

// transfer is one access. Its indices count its own bytes, from 0 to length.
type transfer struct {
	file *file
	*direction
	position position
	together bool
	buf      []byte
	memory   pattern

	view       *pattern
	cycleSize  int
	queued     queuePlace
	placesLate bool // it moves the shared pointer only after earlier collective calls have ended

	closedErr error // the file was closed, so the access was never registered
	err       error // found before any data moved

	wanted, limit int // in elements: of the buffer, and of the view that can be reached
	first, length int // in bytes of the view
}

// prepare does what must happen in program order, before a nonblocking call returns.
func (x *transfer) prepare(offset int) {
	f := x.file
	x.wanted = x.memory.before(len(x.buf)) / f.typ.Size
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		x.closedErr = f.closedError(x.op)
		return
	}
	f.team.Check("pario")
	x.view, x.cycleSize = f.view, f.cycleSize
	if x.view.isEmpty() && x.wanted > 0 {
		panic(fmt.Sprintf("pario: cannot %s %d elements through an empty view", x.op, x.wanted))
	}
	x.limit = x.view.capacity() / f.typ.Size
	switch x.position {
	case explicit:
		if offset < 0 {
			x.err, x.limit, offset = fmt.Errorf("negative offset %d", offset), 0, 0
		}
		x.place(offset)
	case ownPointer:
		x.place(f.own)
		f.own += x.length / f.typ.Size
	case sharedPointer:
		// A collective access must move the pointer after earlier ones have. A collective
		// read also waits, so that the file's length includes what all members wrote.
		x.placesLate = x.together && (x.direction == reading || !f.idle())
		if !x.placesLate {
			x.placeShared()
		}
	case ordered:
		x.placesLate = true
	}
	x.queued = f.enter(x.together)
}

// placeShared moves the shared pointer, and for a read not past the end of the file.
// Other reads need not look for the end, since the system stops them there.
func (x *transfer) placeShared() {
	f := x.file
	if x.direction == reading {
		length, err := f.length(x.view)
		x.err = err
		if length > 0 || !fileio.Unsized(f.os) {
			x.limit = min(x.limit, length)
		}
	}
	if x.position == ordered {
		x.place(f.reserveOrdered(x.wanted, x.limit))
	} else {
		x.place(f.reserveShared(x.wanted, x.limit))
	}
}

func (x *transfer) place(at int) {
	size := x.file.typ.Size
	x.first, x.length = min(at, x.limit)*size, within(at, x.wanted, x.limit)*size
}

// omitPartialElement shortens a read that would end inside the last element of the file, whose
// bytes would land in the buffer beyond the count. To spare a system call, an independent
// read within the size that was last seen assumes that the file has not been cut since.
func (x *transfer) omitPartialElement() {
	f := x.file
	if x.direction != reading || x.length == 0 || f.typ.Size == 1 {
		return
	}
	if !x.together && int64(x.offsetOf(x.length-1)) < f.seenSize.Load() {
		return
	}
	size, err := fileio.Size(f.os)
	if err != nil {
		return // the read will report what is wrong with the file
	}
	f.seenSize.Store(size)
	if inView := x.view.before(int(size)); inView%f.typ.Size != 0 {
		x.length = within(x.first, x.length, inView-inView%f.typ.Size)
	}
}

func (x *transfer) run() (n int, err error) {
	f := x.file
	if x.closedErr != nil {
		return 0, x.closedErr
	}
	if !x.together {
		return x.runIndependently()
	}
	kind := x.collectiveKind
	if x.position == ordered {
		kind = x.orderedKind
	}
	err = f.runQueued(x.queued, kind, team.Args{A: x.cycleSize}, x.wanted*f.typ.Size, func() (err error) {
		if x.direction == reading {
			f.team.Step() // all members' earlier writes are now complete
		}
		if x.placesLate {
			x.placeShared()
		}
		x.omitPartialElement()
		n, err = x.conclude(x.moveCollectively())
		return f.agree(f.team, x.op, err)
	})
	return n, err
}

func (x *transfer) runIndependently() (int, error) {
	f := x.file
	defer f.accesses.Done()
	start := profile.Start()
	x.omitPartialElement()
	n, err := x.conclude(x.moveIndependently())
	profile.Emit(profile.Event{Kind: x.eventKind, Team: profile.None, Peer: profile.None, Bytes: n * f.typ.Size, Start: start})
	if err != nil && !errors.Is(err, io.EOF) {
		err = f.failure(x.op, f.team.Job().Rank, err)
	}
	return n, err
}

// conclude converts bytes moved to elements, and returns them with this member's own error.
func (x *transfer) conclude(moved int, err error) (int, error) {
	f := x.file
	err = cmp.Or(x.err, err)
	if err == nil && x.length < x.wanted*f.typ.Size {
		err = x.pastLimit
	}
	n, start := moved/f.typ.Size, x.first/f.typ.Size
	f.mu.Lock()
	defer f.mu.Unlock()
	if x.direction == writing {
		f.writeErr = cmp.Or(f.writeErr, err)
	}
	if x.position == ownPointer && f.view == x.view && f.own == start+x.wanted {
		f.own = start + n // after a short transfer, take the pointer back, unless a later access moved it
	}
	return n, err
}

// pieces yields the file offset and the memory of each stretch between two indices
// that is contiguous in both.
func (x *transfer) pieces(from, to int, yield func(offset int, memory []byte) bool) {
	if from >= to {
		return
	}
	inFile, inMemory := x.view.at(x.first+from), x.memory.at(from)
	for from < to {
		n := min(inFile.left, inMemory.left, to-from)
		if !yield(inFile.offset, x.buf[inMemory.offset:][:n]) {
			return
		}
		inFile.advance(n)
		inMemory.advance(n)
		from += n
	}
}

// moveIndependently moves the caller's pieces. Those adjacent in the file share a vectored call.
func (x *transfer) moveIndependently() (moved int, err error) {
	var vector [][]byte
	start, end := 0, 0
	flush := func() bool {
		var n int
		n, err = x.move(x.file.os, vector, start)
		moved, vector = moved+n, vector[:0]
		return err == nil
	}
	x.pieces(0, x.length, func(offset int, memory []byte) bool {
		if offset != end || len(vector) == fileio.MaxVector {
			if !flush() {
				return false
			}
			start = offset
		}
		vector, end = append(vector, memory), offset+len(memory)
		return true
	})
	if err == nil {
		flush()
	}
	return moved, err
}
