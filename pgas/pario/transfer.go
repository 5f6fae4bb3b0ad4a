package pario

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas/pario/internal/fileio"
)

// mover moves buffers to or from consecutive bytes of a file.
type mover func(file *os.File, buffers [][]byte, offset int) (int, error)

// direction is reading or writing.
type direction struct {
	op                string
	move              mover
	pastLimit         error
	alone             string // the kind of event
	together, inOrder *team.Kind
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
	buf      []byte
	memory   pattern

	view      *pattern
	cycleSize int
	turn      turn

	placesInTurn bool // it moves the shared pointer only when its turn has come

	refused error // the access never entered the file
	err     error // found before any data moved

	wanted, limit int // in elements: of the buffer, and of the view that can be reached
	first, length int // in bytes of the view
}

// prepare does all that must happen in the program's order, before it goes on.
func (x *transfer) prepare(offset int, together bool) {
	f := x.file
	x.wanted = x.memory.before(len(x.buf)) / f.typ.Size
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		x.refused = f.closedError(x.op)
		return
	}
	f.team.Check("pario")
	if x.view, x.cycleSize = f.view, f.cycleSize; x.view.isEmpty() && x.wanted > 0 {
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
		// A collective access takes its place after earlier ones have theirs, and a
		// collective read after it can see what all members wrote.
		x.placesInTurn = together && (x.direction == reading || !f.idle())
		if !x.placesInTurn {
			x.placeShared()
		}
	case ordered:
		x.placesInTurn = true
	}
	x.turn = f.enter(together)
}

// placeShared moves the shared pointer, and for a read not past the end of the file.
// Other reads need not look for the end, since the system stops them there.
func (x *transfer) placeShared() {
	f := x.file
	if x.direction == reading {
		var length int
		if length, x.err = f.length(x.view); length > 0 || !fileio.Unsized(f.os) {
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

func (x *transfer) run() (n int, err error) {
	f := x.file
	if x.refused != nil {
		return 0, x.refused
	}
	if x.turn.done == nil {
		return x.runAlone()
	}
	kind := x.together
	if x.position == ordered {
		kind = x.inOrder
	}
	err = f.take(x.turn, kind, team.Args{A: x.cycleSize}, x.wanted*f.typ.Size, func() (err error) {
		if x.direction == reading {
			f.team.Step() // now all that members wrote before is there
		}
		if x.placesInTurn {
			x.placeShared()
		}
		n, err = x.conclude(x.moveTogether())
		return f.agree(f.team, x.op, err)
	})
	return n, err
}

func (x *transfer) runAlone() (int, error) {
	f := x.file
	defer f.accesses.Done()
	start := diag.Start()
	n, err := x.conclude(x.moveOwn())
	diag.Emit(diag.Event{Kind: x.alone, Team: diag.None, Peer: diag.None, Bytes: n * f.typ.Size, Start: start})
	if err != nil && !errors.Is(err, io.EOF) {
		err = f.failure(x.op, f.team.Job().Rank, err)
	}
	return n, err
}

// conclude turns bytes moved into elements and this member's own error.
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
		f.own = start + n // unless a later access has moved it, it passes only what was moved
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

// moveOwn moves the caller's pieces, in one call those that are neighbours in the file.
func (x *transfer) moveOwn() (moved int, err error) {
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
