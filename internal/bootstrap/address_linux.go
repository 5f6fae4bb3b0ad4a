//go:build !pgasportable

package bootstrap

import (
	"crypto/sha256"
	"encoding/binary"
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

// To a PE in another network namespace, the job's socket looks like one that is not open yet. So its owner
// also holds a beacon: a read lock on one byte of a file that containers share, and that nobody has to remove.
// Where they do not share it, or the kernel lacks it, that PE waits for startupTimeout.
const beaconFile = "/proc/self/ns/time"

// beacon returns the job's byte. Containers with launchers of their own may give their jobs
// one key, so the launcher's port counts too.
func (p jobSocket) beacon(kind int16) *unix.Flock_t {
	sum := sha256.Sum256([]byte(p.name + os.Getenv("PMIX_SERVER_URI2") + os.Getenv("SLURM_SRUN_COMM_PORT")))
	return &unix.Flock_t{Type: kind, Start: int64(binary.LittleEndian.Uint64(sum[:]) >> 2), Len: 1}
}

// hold keeps the beacon for as long as the socket listens. A failure costs only the quick refusal.
func (p jobSocket) hold() (release func()) {
	file, _ := os.Open(beaconFile)
	_ = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, p.beacon(unix.F_RDLCK))
	return func() { _ = file.Close() }
}

// seesBeacon reports whether the socket listens, in any network namespace.
func (p jobSocket) seesBeacon() bool {
	file, err := os.Open(beaconFile)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // nothing was written
	lock := p.beacon(unix.F_WRLCK)
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, lock) == nil && lock.Type == unix.F_RDLCK && lock.Len == 1
}
