package fileio

import (
	"errors"
	"syscall"
)

// ErrTooFar is the error of a write at an offset that no file can reach.
var ErrTooFar error = syscall.EFBIG

// Errno returns the system's error number in err, or 0. It means the same to
// every process of a job, whose hosts run one operating system.
func Errno(err error) int {
	errno, _ := errors.AsType[syscall.Errno](err)
	return int(errno)
}

// FromErrno is the inverse of Errno.
func FromErrno(errno int) error { return syscall.Errno(errno) }

// IsFull reports whether err means that the disk or the quota is used up.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }
