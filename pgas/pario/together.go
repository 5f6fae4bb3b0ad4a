package pario

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/goshmem/goshmem/internal/fileio"
	"github.com/goshmem/goshmem/internal/raw"
	"github.com/goshmem/goshmem/pgas/internal/team"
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

// outcome is an error in a form that other processes can read.
type outcome struct {
	failed, atEnd bool
	errno         int
	text          [400]byte
}

// errShort is a read together that met the end of the file.
var errShort = fmt.Errorf("the file is shorter than the read: %w", io.ErrUnexpectedEOF)

// agree is a meeting after which all members have the error of the first that has one.
func (f *file) agree(t *team.Team, op string, err error) error {
	own := raw.At[outcome](t.Draft())
	if own.failed = err != nil; own.failed {
		own.atEnd, own.errno = errors.Is(err, io.EOF), fileio.Errno(err)
		raw.SetText(own.text[:], err.Error())
	}
	t.Meet()
	for member := range t.Size() {
		if o := team.Shared[outcome](t, member); o.failed {
			return f.failure(op, t.WorldRank(member), o.cause())
		}
	}
	return nil
}

func (o *outcome) cause() error {
	switch {
	case o.atEnd:
		return errShort
	case o.errno != 0:
		return fileio.FromErrno(o.errno)
	}
	return errors.New(raw.Text(o.text[:]))
}

func (f *file) failure(op string, pe int, cause error) error {
	remedy := ""
	if fileio.IsFull(cause) {
		remedy = ": free some space, or write elsewhere"
	}
	return fmt.Errorf("pario: PE %d: %w%s", pe, &fs.PathError{Op: op, Path: f.name, Err: cause}, remedy)
}
