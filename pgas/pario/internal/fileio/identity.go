package fileio

import (
	"hash/fnv"
	"io/fs"
	"os"
	"syscall"

	"github.com/goshmem/goshmem/internal/mem"
)

// Identity tells whether two processes, on any hosts, have opened the same file.
// It holds no pointers.
type Identity struct {
	host          uint64   // a digest of its name and its mounts
	kernel        [40]byte // see owningKernel
	device, inode uint64
	modified      int64
	isStream      bool   // a character device
	streamID      uint64 // its device number
}

// Identify returns the identity of an open file, which info describes.
func Identify(f *os.File, info fs.FileInfo) Identity {
	stat := info.Sys().(*syscall.Stat_t)
	//nolint:unconvert // the fields' types differ between systems
	id := Identity{
		device: uint64(stat.Dev), inode: uint64(stat.Ino), modified: info.ModTime().UnixNano(),
		isStream: info.Mode()&fs.ModeCharDevice != 0, streamID: uint64(stat.Rdev),
	}
	name, _ := os.Hostname()
	digest := fnv.New64a()
	_, _ = digest.Write([]byte(name + mountScope())) // never fails
	id.host = digest.Sum64()
	mem.SetText(id.kernel[:], owningKernel(f))
	return id
}

// Matches reports whether id is of the file that another process identified once
// before id was taken and once after.
//
// Each host, or container, numbers a shared file system's device in its own way, while
// inode numbers may coincide on the hosts' own disks. So between hosts the modification
// time stands in for the device. It is a range, since others may be writing.
// Even that coincides on cloned disks, so those are compared by their kernel.
func (id Identity) Matches(before, after Identity) bool {
	switch {
	case id.isStream:
		return before.isStream && id.streamID == before.streamID
	case id.inode != before.inode:
		return false
	case id.kernel[0] != 0 && before.kernel[0] != 0:
		return id.kernel == before.kernel && id.device == before.device
	case id.host == before.host:
		return id.device == before.device
	}
	return before.modified <= id.modified && id.modified <= after.modified
}
