package shm

import "golang.org/x/sys/unix"

func diskRoom(fd int) (int, error) {
	var stat unix.Statvfs_t
	err := unix.Fstatvfs(fd, &stat)
	return int(stat.Bavail) * int(stat.Frsize), err
}
