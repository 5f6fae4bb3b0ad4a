//go:build !pgasportable

package shm

import (
	"math"
	"os"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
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
	for data := f.nextData(part.Offset); data < part.End(); {
		hole, err := unix.Seek(int(f.Fd()), int64(data), unix.SEEK_HOLE)
		if err != nil {
			break
		}
		bytes += min(int(hole), part.End()) - data
		data = f.nextData(int(hole))
	}
	return bytes
}

// nextData returns the first offset from one on that is in no hole, or the largest int.
func (f File) nextData(offset int) int {
	data, err := unix.Seek(int(f.Fd()), int64(offset), unix.SEEK_DATA)
	if err != nil { // ENXIO: the rest of the file is a hole
		return math.MaxInt
	}
	return int(data)
}

// collapse reports whether it has put all of some memory on huge pages. It needs Linux 6.1, and
// works under any setting of shmem_enabled but "deny". If keepP, no other goroutine gets the caller's P meanwhile.
func collapse(memory []byte, keepP bool) bool {
	if !keepP {
		return unix.Madvise(memory, unix.MADV_COLLAPSE) == nil
	}
	_, _, errno := unix.RawSyscall(unix.SYS_MADVISE, mem.Address(memory), uintptr(len(memory)), unix.MADV_COLLAPSE)
	return errno == 0
}

func diskRoom(int) (int, error) { return host.Unlimited, nil }

func excludeFromDumps(memory []byte) { _ = unix.Madvise(memory, unix.MADV_DONTDUMP) } // only advice
