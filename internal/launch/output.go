package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
)

// A Stream is one PE's standard output or error.
type Stream struct {
	Rank   int
	Stderr bool // or both, where they go to one place
}

// Streams is where the PEs' text goes.
type Streams struct {
	Open   func(Stream) io.WriteCloser
	Merged bool // both go to one place, so a PE gets one pipe, which keeps its order
}

// output relays the PEs' standard streams, each through a pipe of its own.
type output struct {
	Streams
	stdout, stderr *sink // nil on a host whose text goes to a coordinator
	tag            bool
	broken         chan error // the first failed write
	pipes          []*os.File
	relays         sync.WaitGroup
}

func newOutput(j Job) *output {
	o := &output{tag: j.Tag, broken: make(chan error, 1)}
	o.stderr = newSink(j.Stderr, o.broken)
	o.stdout = o.stderr
	if j.Stdout != j.Stderr {
		o.stdout = newSink(j.Stdout, o.broken)
	}
	o.Streams = Streams{Open: o.openSource, Merged: o.stdout == o.stderr}
	return o
}

func (o *output) openSource(stream Stream) io.WriteCloser {
	w := sourceWriter{&source{}, o.stdout}
	if stream.Stderr {
		w.to = o.stderr
	}
	if o.tag {
		w.from.tag = fmt.Sprintf("[%d] ", stream.Rank)
	}
	return w
}

// sourceWriter never fails: a sink reports a failed write on its own channel.
type sourceWriter struct {
	from *source
	to   *sink
}

func (w sourceWriter) Write(text []byte) (int, error) {
	w.to.write(w.from, text)
	return len(text), nil
}

func (w sourceWriter) Close() error {
	w.to.end(w.from)
	return nil
}

// streams returns how many pipes a PE has.
func (o *output) streams() int {
	if o.Merged {
		return 1
	}
	return 2
}

// say prints a message of the supervisor's own.
func (o *output) say(text string) {
	o.stderr.write(&source{}, []byte(diag.Prefix+text+"\n"))
}

// connect returns the files that a PE is to write to.
func (o *output) connect(rank int) (stdout, stderr *os.File, err error) {
	stderr, err = o.pipe(Stream{rank, true})
	if err != nil || o.Merged {
		return stderr, stderr, err
	}
	stdout, err = o.pipe(Stream{rank, false})
	if err != nil {
		closeAll(stderr)
	}
	return stdout, stderr, err
}

func (o *output) pipe(stream Stream) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.pipes = append(o.pipes, r)
	o.relays.Go(func() { relay(r, o.Open(stream)) })
	return w, nil
}

// maxPipeSize bounds what a pipe can hold when the job ends.
const maxPipeSize = 1 << 20

// relay ignores errors in writing, so that the PE is not blocked while the job ends.
func relay(pipe *os.File, to io.WriteCloser) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 4<<10)
	pass := func(n int) {
		_, _ = to.Write(buffer[:n])
		if n == len(buffer) && n < 64<<10 {
			buffer = make([]byte, 2*n) // most PEs never need more
		}
	}
	for {
		n, err := pipe.Read(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		} else if err != nil {
			return
		}
		pass(n)
	}
	// The PE has exited, but its child may hold the pipe open. Read only what is buffered.
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { // fails only once closed
			for total := 0; total < maxPipeSize; {
				n, _ := syscall.Read(int(fd), buffer)
				if n <= 0 {
					return
				}
				pass(n)
				total += n
			}
		})
	}
}

// drain relays what the exited PEs have left in their pipes.
func (o *output) drain() {
	for _, pipe := range o.pipes {
		_ = pipe.SetReadDeadline(time.Now()) // pipes support deadlines
	}
	o.relays.Wait()
	closeAll(o.pipes...)
}
