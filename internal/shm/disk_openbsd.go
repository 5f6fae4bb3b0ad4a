package shm

import "golang.org/x/sys/unix"

func diskRoom(fd int) (int, error) {
	var stat unix.Statfs_t
	err := unix.Fstatfs(fd, &stat)
	return int(stat.F_bavail) * int(stat.F_bsize), err
}
