package bootstrap

import "golang.org/x/sys/unix"

// hasUnread reports whether a descriptor is the writing end of a pipe whose reader has yet to take some bytes.
func hasUnread(fd int) bool {
	var stat unix.Stat_t
	unread, err := unix.IoctlGetUint32(fd, unix.TIOCINQ)
	return err == nil && unread > 0 && unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO
}
