package bootstrap

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// CheckUser refuses a Unix socket whose other end is another user's.
func CheckUser(socket int) error {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err == nil && int(peer.Uid) != os.Geteuid() {
		return fmt.Errorf("the job's socket is held by user %d", peer.Uid)
	}
	return err
}

// hasUnread reports whether a descriptor is the writing end of a pipe whose reader has yet to take some bytes.
func hasUnread(fd int) bool {
	var stat unix.Stat_t
	unread, err := unix.IoctlGetUint32(fd, unix.TIOCINQ)
	return err == nil && unread > 0 && unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO
}
