package park

import "context"

// Poll is Until for a condition that nobody rings for.
func Poll(ctx context.Context, ready func() bool, describe func() string) error {
	bell := silent.Eventcount()
	bell.unreliable = true
	return Until(ctx, bell, ready, describe)
}

var silent EventcountStorage
