//go:build !linux || pgasportable

package bootstrap

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// dir is not under TMPDIR, which launchers may set differently for each process.
func (p jobSocket) dir() string { return "/tmp/" + p.name }

// address lies in a directory that only this user can enter, which both ends check.
func (p jobSocket) address(create bool) (unix.Sockaddr, error) {
	if create {
		_ = os.RemoveAll(p.dir()) // left by a killed job; Mkdir reports what remains
		if err := os.Mkdir(p.dir(), 0o700); err != nil {
			return nil, err
		}
	}
	var stat unix.Stat_t
	if err := unix.Lstat(p.dir(), &stat); err != nil {
		return nil, err
	}
	if int(stat.Uid) != os.Geteuid() || stat.Mode&unix.S_IFMT != unix.S_IFDIR || stat.Mode&0o077 != 0 {
		return nil, fmt.Errorf("%s is held by user %d or open to others", p.dir(), stat.Uid)
	}
	return &unix.SockaddrUnix{Name: p.dir() + "/socket"}, nil
}

// socketScope names the place in which addresses are valid: this /tmp.
func socketScope() string {
	var stat unix.Stat_t
	_ = unix.Stat("/tmp", &stat) // address reports its absence
	return fmt.Sprint(stat.Dev, stat.Ino)
}

// hold has only the directory to release.
func (p jobSocket) hold() (release func()) { return func() { _ = os.RemoveAll(p.dir()) } }

// These addresses do not depend on a network namespace, so they need no beacon.
func (jobSocket) seesBeacon() bool { return false }
