package launch

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// A PipeReader reads a child's output. The child's own children may hold the pipe open for ever, so its owner
// sets a deadline once the child has exited. Reading then fails when the pipe is empty and Patience is used up.
type PipeReader struct {
	File     *os.File
	Patience time.Duration // only waiting for bytes uses it up, so a slow consumer loses none
	late     int           // the bytes read since the deadline
}

// maxLate ends the reading of a process that never pauses. It is more than a pipe and a filter behind it can hold.
const maxLate = 4 << 20

func (r *PipeReader) Read(p []byte) (int, error) {
	n, err := r.File.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) && r.late < maxLate {
		n, err = r.readLate(p)
		r.late += n
	}
	return n, err
}

// readLate leaves the deadline in the past. None of its calls on the file fails while that is an open pipe.
func (r *PipeReader) readLate(p []byte) (int, error) {
	start := time.Now()
	_ = r.File.SetReadDeadline(start.Add(r.Patience))
	n, err := r.File.Read(p)
	r.Patience -= time.Since(start)
	_ = r.File.SetReadDeadline(start)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	// A deadline also fails a read that has bytes waiting.
	conn, _ := r.File.SyscallConn()
	_ = conn.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) })
	switch {
	case n < 0:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}
