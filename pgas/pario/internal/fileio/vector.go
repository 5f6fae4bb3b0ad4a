// Package fileio holds the system calls behind parallel file access.
package fileio

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// MaxVector is IOV_MAX: the most buffers that one system call takes.
const MaxVector = 1024

// ReadAt fills the buffers, none of them empty, from consecutive bytes of a file.
// It consumes the list. At the end of the file it returns io.EOF.
func ReadAt(f *os.File, buffers [][]byte, offset int) (int, error) {
	return transfer(preadv, int(f.Fd()), buffers, offset, io.EOF)
}

// WriteAt is like ReadAt, but writes.
func WriteAt(f *os.File, buffers [][]byte, offset int) (int, error) {
	return transfer(pwritev, int(f.Fd()), buffers, offset, io.ErrShortWrite)
}

type vectorCall func(fd int, buffers [][]byte, offset int64) (int, error)

func transfer(call vectorCall, fd int, buffers [][]byte, offset int, stuck error) (done int, err error) {
	for len(buffers) > 0 {
		n, err := call(fd, buffers[:min(len(buffers), MaxVector)], int64(offset+done))
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case err != nil:
			return done, err
		case n == 0:
			return done, stuck
		}
		for done += n; len(buffers) > 0 && n >= len(buffers[0]); buffers = buffers[1:] {
			n -= len(buffers[0])
		}
		if n > 0 {
			buffers[0] = buffers[0][n:]
		}
	}
	return done, nil
}
