//go:build libfabric && cgo

package ofi

import (
	"errors"

	"golang.org/x/sys/unix"
)

// spareDescriptors is more than libfabric needs to start.
const spareDescriptors = 32

// shortOfDescriptors reports whether this process is at or near its limit of open files, which
// libfabric reports as anything or nothing. The lowest free descriptor is always taken first, so one
// near the limit tells, and looking at it disturbs no other thread.
func shortOfDescriptors() bool {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || limit.Cur > 1<<30 {
		return false
	}
	_, err := unix.FcntlInt(uintptr(max(limit.Cur, spareDescriptors)-spareDescriptors), unix.F_GETFD, 0)
	return err == nil
}

const moreDescriptors = "raise the limit on open files (ulimit -n), to one for each PE of the job and 50 more than the program needs"

func blameDescriptors(err error) error {
	if shortOfDescriptors() {
		return errors.New("libfabric cannot start, since this PE has run out of file descriptors: " + moreDescriptors)
	}
	return err
}
