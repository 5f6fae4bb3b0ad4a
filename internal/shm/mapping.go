package shm

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"github.com/edsrzf/mmap-go"
	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
)

// Align divides the address of every mapping and every offset that is mapped.
// It is a multiple of any page size.
const Align = 8 << 20

// File is the shared file.
type File struct{ *os.File }

// CreateFile makes an empty file.
func CreateFile() (File, error) {
	file, err := createFile()
	if errors.Is(err, syscall.EMFILE) {
		return File{}, fmt.Errorf("create shared memory (%w): raise `ulimit -n`", err)
	}
	if err != nil {
		return File{}, fmt.Errorf("create shared memory: %w", err)
	}
	return File{file}, nil
}

// Grow makes the file size bytes long, at no cost in memory.
func (f File) Grow(size int) error {
	if allowed := host.FileSize(); size > allowed {
		return fmt.Errorf("shared memory needs a file of %d bytes, and `ulimit -f` allows %d: raise it", size, allowed)
	}
	return f.Truncate(int64(size))
}

// Region is a mapped part of a File.
type Region struct {
	Bytes  []byte
	file   File
	offset int
	mapped mmap.MMap
}

// OnMap is told of every mapping. The C library sets it, to tell valgrind.
var OnMap = func([]byte) {}

// Map maps a part of the file, at an address that Align divides.
func (f File) Map(offset, size int) (*Region, error) {
	mapped, err := mmap.MapRegion(f.File, size+Align, mmap.RDWR, 0, int64(offset))
	if err != nil {
		return nil, fmt.Errorf("map %d bytes of shared memory (if `ulimit -v` is set, raise it): %w", size, err)
	}
	// mmap-go lets the kernel choose the address. So take more room than needed,
	// and lay the file over it again from the first aligned address.
	start := int(mem.Address(mapped))
	region := &Region{mapped[alloc.RoundUp(start, Align)-start:][:size:size], f, offset, mapped}
	if err := f.mapOver(region.Bytes, offset); err != nil {
		region.Unmap()
		return nil, fmt.Errorf("align shared memory: %w", err)
	}
	// A core dump would read, and so commit, every page of the reservation.
	excludeFromDumps(mapped)
	OnMap(mapped)
	return region, nil
}

// mapOver maps a part of the file in place of memory that is mapped already.
func (f File) mapOver(memory []byte, offset int) error {
	_, err := unix.MmapPtr(int(f.Fd()), int64(offset), unsafe.Pointer(&memory[0]), uintptr(len(memory)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	return err
}

// Unmap ends the mapping. Nothing may point into it any more.
func (r *Region) Unmap() { _ = r.mapped.Unmap() } // fails only for a slice that is no mapping

// Resident returns how many bytes of the file take up memory.
func (f File) Resident() int {
	var stat unix.Stat_t
	if unix.Fstat(int(f.Fd()), &stat) != nil {
		return 0
	}
	return int(stat.Blocks) * 512
}

// Room returns how many more bytes of the file can be filled, and what limits them.
func (f File) Room() (bytes int, limit string) {
	bytes, limit = host.System.Available()
	if disk, err := diskRoom(int(f.Fd())); err == nil && disk < bytes {
		return disk, "the free space in " + os.TempDir()
	}
	return bytes, limit
}
