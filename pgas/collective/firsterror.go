package collective

import (
	"fmt"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/internal/remote"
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
		other := BroadcastValue(t, remote.Error{}, first)
		return &other
	}
	err = fmt.Errorf("PE %d: %w", core.WorldRank(first), err)
	BroadcastValue(t, remote.ErrorOf(err), first)
	return err
}
