package collective

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/goshmem/goshmem/pgas"
)

// FirstError returns nil if err is nil on every member. Otherwise all get the error
// of the lowest rank that has one, with its PE's number in front: "PE 2: …".
//
// On that member the result wraps err. The others get its text, and the same answer
// from [errors.Is] for the errors of packages io/fs, context and pgas, and for
// [io.EOF], [io.ErrUnexpectedEOF] and [errors.ErrUnsupported].
func FirstError(t *pgas.Team, err error) error {
	core := checked(t, "collective: FirstError")
	first := core.Size()
	if err != nil {
		first = core.Rank()
	}
	first = ReduceValue(t, Min, first)
	if first == core.Size() {
		return nil
	}
	if first != core.Rank() {
		remote := BroadcastValue(t, remoteError{}, first)
		return &remote
	}
	err = fmt.Errorf("PE %d: %w", core.WorldRank(first), err)
	own := remoteError{text: err.Error()}
	for i, sentinel := range sentinels {
		own.is[i] = errors.Is(err, sentinel)
	}
	BroadcastValue(t, own, first)
	return err
}

// sentinels are the errors that keep their identity from one PE to another, so
// that members which test for them all take the same branch.
var sentinels = [...]error{
	fs.ErrInvalid, fs.ErrPermission, fs.ErrExist, fs.ErrNotExist, fs.ErrClosed,
	context.Canceled, context.DeadlineExceeded, pgas.ErrNoMemory, pgas.ErrMismatch,
	io.EOF, io.ErrUnexpectedEOF, errors.ErrUnsupported,
}

// remoteError stands for another PE's error.
type remoteError struct {
	text string
	is   [len(sentinels)]bool
}

func (e *remoteError) Error() string { return e.text }

func (e *remoteError) Is(target error) bool {
	i := slices.Index(sentinels[:], target)
	return i >= 0 && e.is[i]
}
