package launch

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

// A Stream is one PE's standard output or error.
type Stream struct {
	Rank   int
	Stderr bool // or both, where they go to one place
}

// ownMessages is the Stream of a supervisor's own messages, each in one piece.
var ownMessages = Stream{Rank: -1}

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

	mu  sync.Mutex
	cut []int // the ranks of pipes that were given up before their end
}

// filterGrace is for a process that passes on what its PE wrote, as tee does after `exec > >(tee log)`.
const filterGrace = time.Second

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
	from, buffer := PipeReader{File: pipe, Patience: filterGrace}, make([]byte, 4<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			o.mu.Lock()
			o.cut = append(o.cut, stream.Rank)
			o.mu.Unlock()
		}
		if err != nil {
			return
		}
		o.to.Write(stream, buffer[:n])
		if n == len(buffer) && n < 64<<10 {
			buffer = make([]byte, 2*n) // most PEs never need more
		}
	}
}

// drain relays the rest, once the PEs have exited. It returns those whose pipes were still held open.
func (o *output) drain() (cut []int) {
	for _, pipe := range o.pipes {
		_ = pipe.SetReadDeadline(time.Now()) // pipes support deadlines
	}
	o.relays.Wait()
	closeAll(o.pipes...)
	slices.Sort(o.cut)
	return slices.Compact(o.cut)
}
