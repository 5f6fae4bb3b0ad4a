package shm

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/host"
)

func diskRoom(file *os.File) int {
	var stat unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &stat) != nil {
		return host.Unlimited
	}
	return int(stat.F_bavail) * int(stat.F_bsize)
}
