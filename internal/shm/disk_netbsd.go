package shm

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/host"
)

func diskRoom(file *os.File) int {
	var stat unix.Statvfs_t
	if unix.Fstatvfs(int(file.Fd()), &stat) != nil {
		return host.Unlimited
	}
	return int(stat.Bavail) * int(stat.Frsize)
}
