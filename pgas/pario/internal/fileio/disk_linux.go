package fileio

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/host"
)

// owningKernel returns the kernel's boot ID if a file is on a file system that only one
// kernel can mount, and otherwise "".
func owningKernel(f *os.File) string {
	var stat unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &stat) != nil {
		return ""
	}
	switch uint32(stat.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return host.BootID()
	}
	return ""
}

// mountScope tells a host from a namesake. Even on one kernel, containers
// that each mount a shared file system may get a device number each.
func mountScope() string {
	namespace, _ := os.Readlink("/proc/thread-self/ns/mnt") // without /proc, the host's name must do
	return host.BootID() + namespace
}
