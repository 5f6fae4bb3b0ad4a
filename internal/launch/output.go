package launch

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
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

	writing   atomic.Int32 // the number of relays that are in Write
	drainTick atomic.Int32 // which tick of drain this is, from 1

	mu  sync.Mutex
	cut []int // the ranks of pipes that were given up before their end
}

// A filter may still be passing on what its PE wrote, as tee is after `exec > >(tee log)`. But
// a process that holds a pipe open may as well stay for ever, so these bound the wait for it.
const (
	filterGrace = time.Second
	maxFiltered = 16 << 20
)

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
	if !errors.Is(o.copy(&PipeReader{File: pipe}, stream), io.EOF) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.cut = append(o.cut, stream.Rank)
	}
}

// copy returns what ended the reading, or nil at one of a filter's bounds.
func (o *output) copy(from io.Reader, stream Stream) error {
	filtered, grace, charged := 0, filterGrace, int32(0)
	for buffer := make([]byte, bulkSize); filtered <= maxFiltered && grace >= 0; {
		n, err := from.Read(buffer)
		if err != nil {
			return err
		}
		o.writing.Add(1)
		o.to.Write(stream, buffer[:n])
		o.writing.Add(-1)
		if tick := o.drainTick.Load(); tick > 0 {
			filtered += n
			// Over a slow link a trickle keeps its relay writing, so drain counts no tick.
			// But a small piece shows that the pipe was not full, and held nobody back.
			if n < bulkSize && tick != charged {
				grace, charged = grace-graceTick, tick
			}
		}
		if n == len(buffer) && n < 64<<10 {
			buffer = make([]byte, 2*n) // most PEs never need more
		}
	}
	return nil
}

// drain relays the rest, once the PEs have exited, and returns the ranks whose pipes it gave up on. It counts
// ticks in which no relay is writing, so that neither Ctrl-Z nor a slow reader uses up a filter's grace.
func (o *output) drain(grace time.Duration) (cut []int) {
	o.drainTick.Store(1)
	ended := make(chan struct{})
	go func() {
		o.relays.Wait()
		close(ended)
	}()
	for ticks := time.Tick(graceTick); grace > 0; {
		select {
		case <-ended:
			grace = 0
		case <-ticks:
			o.drainTick.Add(1)
			if o.writing.Load() == 0 {
				grace -= graceTick
			}
		}
	}
	for _, pipe := range o.pipes {
		_ = pipe.SetReadDeadline(time.Now()) // pipes support deadlines
	}
	<-ended
	closeAll(o.pipes...)
	slices.Sort(o.cut)
	return slices.Compact(o.cut)
}
