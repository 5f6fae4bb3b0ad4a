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
//
// Reading every member's payload would cost page tables for each. So those that failed
// take an atomic maximum on a shared word: the call's sequence number, followed by the
// inverted rank. Calls alternate between two words, since a member can be one call
// ahead of another but not two.
func (f *file) agree(t *team.Team, op string, err error) error {
	const rankBits, rankMask = 16, 1<<16 - 1
	f.agreeSeq++
	word := &f.shared.failures[f.agreeSeq%2]
	if err != nil {
		mem.At[sharedError](t.NextPayload()).set(err)
		claim := f.agreeSeq<<rankBits | uint64(rankMask-t.Rank())
		for old := word.Load(); old < claim; old = word.Load() {
			word.CompareAndSwap(old, claim)
		}
	}
	t.Step()
	first := word.Load()
	if first>>rankBits != f.agreeSeq {
		return nil
	}
	member := rankMask - int(first&rankMask)
	return f.failure(op, t.WorldRank(member), team.PayloadOf[sharedError](t, member).cause())
}

func (e *sharedError) set(err error) {
	if err != nil {
		*e = sharedError{failed: true, atEnd: errors.Is(err, io.EOF), errno: fileio.Errno(err)}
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
