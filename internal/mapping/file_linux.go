//go:build !pgasportable

package mapping

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/machine"
)

// create makes a memfd, which the size of /dev/shm does not limit.
func create() (*os.File, error) {
	fd, err := unix.MemfdCreate("goshmem", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "shared memory")
	return file, file.Chmod(0o600)
}

func punch(file *os.File, offset, size int) bool {
	return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(offset), int64(size)) == nil
}

func diskRoom(*os.File) int { return machine.Unlimited }

func excludeFromDumps(memory []byte) { _ = unix.Madvise(memory, unix.MADV_DONTDUMP) } // only advice
