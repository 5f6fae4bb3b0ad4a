// Package remote carries an error from one PE to another.
package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/goshmem/goshmem/internal/heap"
)

// sentinels are the errors that keep their identity from one PE to another, so
// that members which test for them all take the same branch.
var sentinels = [...]error{
	fs.ErrInvalid, fs.ErrPermission, fs.ErrExist, fs.ErrNotExist, fs.ErrClosed,
	context.Canceled, context.DeadlineExceeded, heap.ErrNoMemory, heap.ErrMismatch,
	io.EOF, io.ErrUnexpectedEOF, errors.ErrUnsupported,
}

// Error stands for another PE's error. Package codec can encode it.
type Error struct {
	text string
	is   [len(sentinels)]bool
}

// ErrorOf returns what other PEs can learn of err: its text, and which sentinels it is.
func ErrorOf(err error) Error {
	e := Error{text: err.Error()}
	for i, sentinel := range sentinels {
		e.is[i] = errors.Is(err, sentinel)
	}
	return e
}

func (e *Error) Error() string { return e.text }

// Is serves errors.Is.
func (e *Error) Is(target error) bool {
	i := slices.Index(sentinels[:], target)
	return i >= 0 && e.is[i]
}
