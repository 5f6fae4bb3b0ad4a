//go:build !linux || pgasportable

package fileio

import "golang.org/x/sys/unix"

// Moving only the first buffer is a short transfer like any other.

func preadv(fd int, buffers [][]byte, offset int64) (int, error) {
	return unix.Pread(fd, first(buffers), offset)
}

func pwritev(fd int, buffers [][]byte, offset int64) (int, error) {
	return unix.Pwrite(fd, first(buffers), offset)
}

// first stays under the 2 GiB that macOS takes in one call.
func first(buffers [][]byte) []byte { return buffers[0][:min(len(buffers[0]), 1<<30)] }
