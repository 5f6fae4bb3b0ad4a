//go:build !pgasportable

package bootstrap

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// address is abstract, so it leaves no file. It has no permissions either, which
// is why both ends check the other's user.
func (p jobSocket) address(bool) (unix.Sockaddr, error) {
	return &unix.SockaddrUnix{Name: "@" + p.name}, nil
}

// socketScope names the place in which addresses are valid: the network namespace.
func socketScope() string {
	namespace, _ := os.Readlink("/proc/self/ns/net") // without /proc, the host's name must do
	return namespace
}

func (p jobSocket) remove() {}

func checkUser(socket int) error {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err == nil && int(peer.Uid) != os.Geteuid() {
		return fmt.Errorf("the job's socket is held by user %d", peer.Uid)
	}
	return err
}
