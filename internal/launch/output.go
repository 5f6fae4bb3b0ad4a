package launch

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/internal/shm"
)

// output relays the PEs' standard streams, each through a pipe of its own.
type output struct {
	stdout, stderr *sink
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
	return o
}

// streams is 1 where both go to one place. One pipe then keeps a PE's order.
func (o *output) streams() int {
	if o.stdout == o.stderr {
		return 1
	}
	return 2
}

// say prints a message of the supervisor's own.
func (o *output) say(text string) {
	o.stderr.write(&source{}, []byte(shm.Prefix+text+"\n"))
}

// connect returns the files that a PE is to write to.
func (o *output) connect(rank int) (stdout, stderr *os.File, err error) {
	if stderr, err = o.pipeTo(o.stderr, rank); err != nil || o.streams() == 1 {
		return stderr, stderr, err
	}
	if stdout, err = o.pipeTo(o.stdout, rank); err != nil {
		closeAll(stderr)
	}
	return stdout, stderr, err
}

func (o *output) pipeTo(to *sink, rank int) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	from := &source{}
	if o.tag {
		from.tag = fmt.Sprintf("[%d] ", rank)
	}
	o.pipes = append(o.pipes, r)
	o.relays.Go(func() { o.relay(r, from, to) })
	return w, nil
}

// maxPipeSize bounds what a pipe can hold when the job ends.
const maxPipeSize = 1 << 20

func (o *output) relay(pipe *os.File, from *source, to *sink) {
	defer to.end(from)
	buffer := make([]byte, 4<<10)
	pass := func(n int) {
		to.write(from, buffer[:n])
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
