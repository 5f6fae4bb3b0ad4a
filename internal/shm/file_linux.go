//go:build !pgasportable

package shm

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/host"
)

// createFile makes a memfd, which the size of /dev/shm does not limit.
func createFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("goshmem", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "shared memory")
	return file, file.Chmod(0o600)
}

// CanPunch reports whether the file can give pages back to the system.
const CanPunch = true

// punch also zeroes the partial pages at each end, unless they are holes.
func punch(file *os.File, offset, size int) bool {
	return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(offset), int64(size)) == nil
}

// ResidentIn returns how many bytes of a part of the file take up memory. Its time
// grows with that number.
func (f File) ResidentIn(part alloc.Block) (bytes int) {
	for at, end := int64(part.Offset), int64(part.End()); ; {
		data, err := unix.Seek(int(f.Fd()), at, unix.SEEK_DATA)
		if err != nil || data >= end { // ENXIO: the rest of the file is a hole
			return bytes
		}
		at, err = unix.Seek(int(f.Fd()), data, unix.SEEK_HOLE)
		if err != nil {
			return bytes
		}
		bytes += int(min(at, end) - data)
	}
}

func diskRoom(int) (int, error) { return host.Unlimited, nil }

func excludeFromDumps(memory []byte) { _ = unix.Madvise(memory, unix.MADV_DONTDUMP) } // only advice
