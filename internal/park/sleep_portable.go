//go:build !linux || pgasportable

package park

import (
	"time"

	"golang.org/x/sys/unix"
)

// nap sleeps for d. Go's timers may round a short sleep up to a millisecond.
func nap(d time.Duration) {
	if d >= time.Millisecond {
		time.Sleep(d)
		return
	}
	limit := unix.NsecToTimeval(int64(d))
	_, _ = unix.Select(0, nil, nil, nil, &limit)
}
