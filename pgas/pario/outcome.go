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

// outcome is an error in a form that other processes can read.
type outcome struct {
	failed, atEnd bool
	errno         int
	text          [400]byte
}

// errShort is a read together that met the end of the file.
var errShort = fmt.Errorf("the file is shorter than the read: %w", io.ErrUnexpectedEOF)

// agree is a sync step after which all members have the error of the first that has one.
//
// Reading every member's outcome would cost page tables for each. So those that
// failed raise a shared word to the agreement's number, followed by their rank
// counted from the end. Agreements use two words in turn, since a member can be
// one ahead of another but not two.
func (f *file) agree(t *team.Team, op string, err error) error {
	const rankBits, rankMask = 16, 1<<16 - 1
	f.agreements++
	word := &f.shared.failures[f.agreements%2]
	if err != nil {
		mem.At[outcome](t.NextPayload()).set(err)
		claim := f.agreements<<rankBits | uint64(rankMask-t.Rank())
		for old := word.Load(); old < claim; old = word.Load() {
			word.CompareAndSwap(old, claim)
		}
	}
	t.Step()
	first := word.Load()
	if first>>rankBits != f.agreements {
		return nil
	}
	member := rankMask - int(first&rankMask)
	return f.failure(op, t.WorldRank(member), team.PayloadOf[outcome](t, member).cause())
}

func (o *outcome) set(err error) {
	if err != nil {
		*o = outcome{failed: true, atEnd: errors.Is(err, io.EOF), errno: fileio.Errno(err)}
		mem.SetText(o.text[:], err.Error())
	}
}

func (o *outcome) cause() error {
	switch {
	case o.atEnd:
		return errShort
	case o.errno != 0:
		return fileio.FromErrno(o.errno)
	}
	return errors.New(mem.Text(o.text[:]))
}

func (f *file) failure(op string, pe int, cause error) error {
	remedy := ""
	if fileio.IsFull(cause) {
		remedy = ": free some space, or write elsewhere"
	}
	return fmt.Errorf("pario: PE %d: %w%s", pe, &fs.PathError{Op: op, Path: f.name, Err: cause}, remedy)
}
