package pario

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas/pario/internal/fileio"
)

// sharedError is an error, or none, in a form that other processes can read.
type sharedError struct {
	failed, atEnd bool
	errno         int
	text          [400]byte
}

// errShort is the error of a collective read that reaches the end of the file.
var errShort = fmt.Errorf("the file is shorter than the read: %w", io.ErrUnexpectedEOF)

// agree is a sync step that returns, on all members, the error of the lowest rank that failed.
func (f *file) agree(t *team.Team, op string, err error) error {
	mem.At[sharedError](t.NextPayload()).set(err)
	t.Step()
	for member := range t.Size() {
		if other := team.PayloadOf[sharedError](t, member); other.failed {
			return f.failure(op, t.WorldRank(member), other.cause())
		}
	}
	return nil
}

func (e *sharedError) set(err error) {
	e.failed = err != nil
	if e.failed {
		e.atEnd, e.errno = errors.Is(err, io.EOF), fileio.Errno(err)
		mem.SetText(e.text[:], err.Error())
	}
}

func (e *sharedError) cause() error {
	switch {
	case e.atEnd:
		return errShort
	case e.errno != 0:
		return fileio.FromErrno(e.errno)
	}
	return errors.New(mem.Text(e.text[:]))
}

func (f *file) failure(op string, pe int, cause error) error {
	remedy := ""
	if fileio.IsFull(cause) {
		remedy = ": free some space, or write elsewhere"
	}
	return fmt.Errorf("pario: PE %d: %w%s", pe, &fs.PathError{Op: op, Path: f.name, Err: cause}, remedy)
}
