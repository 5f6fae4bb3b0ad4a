package launch

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
)

// A Stream is one PE's standard output or error.
type Stream struct {
	Rank   int
	Stderr bool // or both, where they go to one place
}

// Streams is where the PEs' text goes.
type Streams struct {
	Write  func(Stream, []byte) // an empty text ends the stream; a failure is heard of in another way
	Merged bool                 // both go to one place, so a PE gets one pipe, which keeps its order
}

// output relays the PEs' standard streams, each through a pipe of its own.
type output struct {
	to     Streams
	pipes  []*os.File
	relays sync.WaitGroup
}

// streams returns how many pipes a PE has.
func (o *output) streams() int {
	if o.to.Merged {
		return 1
	}
	return 2
}

// connect returns the files that a PE is to write to. The caller closes them, even after an error.
func (o *output) connect(rank int) (stdout, stderr *os.File, err error) {
	stderr, err = o.pipe(Stream{rank, true})
	if err != nil || o.to.Merged {
		return stderr, stderr, err
	}
	stdout, err = o.pipe(Stream{rank, false})
	return stdout, stderr, err
}

func (o *output) pipe(stream Stream) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.pipes = append(o.pipes, r)
	o.relays.Go(func() { o.relay(r, stream) })
	return w, nil
}

func (o *output) relay(pipe *os.File, stream Stream) {
	defer o.to.Write(stream, nil)
	from, buffer := PipeReader{File: pipe}, make([]byte, 4<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		o.to.Write(stream, buffer[:n])
		if n == len(buffer) && n < 64<<10 {
			buffer = make([]byte, 2*n) // most PEs never need more
		}
	}
}

// Drain relays what the exited PEs have left in their pipes.
func (o *output) Drain() {
	for _, pipe := range o.pipes {
		_ = pipe.SetReadDeadline(time.Now()) // pipes support deadlines
	}
	o.relays.Wait()
	closeAll(o.pipes...)
}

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
	if !errors.Is(err, os.ErrDeadlineExceeded) || r.late >= maxPipeSize {
		return n, err
	}
	// A deadline also fails a read that has bytes waiting.
	conn, _ := r.File.SyscallConn() // neither call fails on an open file
	_ = conn.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) })
	if n <= 0 {
		return 0, err
	}
	r.late += n
	return n, nil
}
