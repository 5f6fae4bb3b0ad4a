package launch

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// A PipeReader reads a child's output. The child's own children may hold the pipe open, so its
// owner sets a deadline once the child has exited. That ends the reading after what the pipe holds.
type PipeReader struct {
	File *os.File
	late int // the bytes read since the deadline
}

// maxPipeSize bounds what a pipe can hold at its deadline.
const maxPipeSize = 1 << 20

func (r *PipeReader) Read(p []byte) (int, error) {
	n, err := r.File.Read(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) || r.late > maxPipeSize {
		return n, err
	}
	// A deadline also fails a read that has bytes waiting, or has come to the end.
	conn, _ := r.File.SyscallConn() // neither call fails on an open file
	_ = conn.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) })
	switch {
	case n < 0:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	r.late += n
	return n, nil
}
