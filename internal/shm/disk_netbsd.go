package mapping

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/machine"
)

func diskRoom(file *os.File) int {
	var stat unix.Statvfs_t
	if unix.Fstatvfs(int(file.Fd()), &stat) != nil {
		return machine.Unlimited
	}
	return int(stat.Bavail) * int(stat.Frsize)
}
