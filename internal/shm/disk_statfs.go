//go:build darwin || freebsd || dragonfly || (linux && pgasportable)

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
	return int(stat.Bavail) * int(stat.Bsize)
}
