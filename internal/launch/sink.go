package launch

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// graceTick is the step in which a grace is counted down.
const graceTick = 100 * time.Millisecond

const (
	lineGrace  = time.Second // how long an open line keeps other text from showing
	maxBacklog = 16 << 20    // how much of that text is kept before its writers wait
	bulkSize   = 4 << 10     // a piece of a long line, and not of a prompt or a meter
	writeSize  = 64 << 10    // the largest write, so that a slow reader shows progress
)

// A sink merges sources without mixing their lines. Text goes out as it comes, so
// a prompt shows at once. A source that leaves a line open holds the sink, and the
// others' text collects in a backlog, so that they need not wait. If the holder
// takes too long, the sink ends its line.
type sink struct {
	to           io.Writer
	broken       chan<- error              // takes a failed write, if it has room
	writingSince atomic.Pointer[time.Time] // nil between writes

	mu       sync.Mutex
	advanced sync.Cond
	holder   *source
	patience time.Duration // how much longer the holder may keep its line open
	bulk     int           // the bytes of that line that came in large pieces
	timer    *time.Timer   // calls tick while patience is left
	lines    []byte        // the backlog's finished lines
	waiting  []*source     // the sources of its unfinished ones, oldest first
	unended  int           // the bytes in those
}

// A source is one stream of one PE. The sink's mutex guards it.
type source struct {
	tag     string
	open    []byte // an unfinished line that has not gone out, with its tag
	waiting bool   // it is in the sink's list
	meter   bool   // a progress meter: its line is redrawn or was cut before, so it may be cut
	ended   bool
}

func newSink(to io.Writer, broken chan<- error) *sink {
	s := &sink{to: to, broken: broken}
	s.advanced.L = &s.mu
	s.timer = time.AfterFunc(graceTick, s.tick)
	s.timer.Stop()
	return s
}

// tick counts in place of the clock, so that the holder is not blamed for Ctrl-Z or a slow reader.
func (s *sink) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setPatience(s.patience - graceTick)
	s.advance()
}

func (s *sink) setPatience(left time.Duration) {
	s.patience = left
	if s.holder != nil && left > 0 {
		s.timer.Reset(graceTick)
	}
}

func (s *sink) write(from *source, text []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.holder != nil && s.holder != from && s.backlog() >= maxBacklog {
		s.advanced.Wait()
	}
	end := bytes.LastIndexByte(text, '\n') + 1
	if end > 0 {
		s.addLines(from, text[:end])
	}
	if end < len(text) {
		s.addOpen(from, text[end:])
	}
	s.advance()
}

// end says that a source has no more to write, so that nobody waits for its line.
func (s *sink) end(from *source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	from.ended = true
	s.advance()
}

func (s *sink) backlog() int { return len(s.lines) + s.unended }

func (s *sink) addLines(from *source, text []byte) {
	from.meter = false
	if s.holder == from {
		first := bytes.IndexByte(text, '\n') + 1
		s.emit(text[:first])
		s.holder, text = nil, text[first:]
	}
	for line := range bytes.Lines(text) {
		if from.open == nil {
			s.lines = append(s.lines, from.tag...)
		}
		s.lines = append(append(s.lines, s.takeOpen(from)...), line...)
	}
}

func (s *sink) addOpen(from *source, text []byte) {
	// A return at the very end may be half of a CRLF.
	from.meter = from.meter || bytes.IndexByte(text[:len(text)-1], '\r') >= 0
	if s.holder == from {
		s.emit(text)
		if len(text) >= bulkSize && !from.meter && s.bulk < maxBacklog { // it is still being written
			s.bulk += len(text)
			s.setPatience(lineGrace)
		}
		return
	}
	if from.open == nil {
		text = append([]byte(from.tag), text...)
	}
	from.open = append(from.open, text...)
	s.unended += len(text)
	if !from.waiting {
		from.waiting = true
		s.waiting = append(s.waiting, from)
	}
}

func (s *sink) takeOpen(from *source) []byte {
	open := from.open
	from.open = nil
	s.unended -= len(open)
	return open
}

// advance writes as much of the backlog as the holder allows.
func (s *sink) advance() {
	for s.backlog() > 0 {
		if s.holder != nil {
			if s.mayHold() {
				return
			}
			s.emit([]byte{'\n'})
			s.holder.meter, s.holder = true, nil
		}
		s.emit(s.lines)
		s.lines = s.lines[:0]
		for s.holder == nil && len(s.waiting) > 0 {
			next := s.waiting[0]
			next.waiting, s.waiting = false, s.waiting[1:]
			if next.open != nil {
				s.holder, s.bulk = next, 0
				s.setPatience(lineGrace)
				s.emit(s.takeOpen(next))
			}
		}
		s.advanced.Broadcast()
	}
}

func (s *sink) mayHold() bool {
	yields := s.holder.ended || s.holder.meter && s.backlog() >= maxBacklog
	return !yields && s.patience > 0
}

func (s *sink) emit(text []byte) {
	defer s.writingSince.Store(nil)
	for piece := range slices.Chunk(text, writeSize) {
		start := time.Now()
		s.writingSince.Store(&start)
		if err := writeAll(s.to, piece); err != nil {
			select {
			case s.broken <- err:
			default:
			}
			return
		}
	}
}

// stuck reports whether one write has been waiting so long for the reader.
func (s *sink) stuck(atLeast time.Duration) bool {
	since := s.writingSince.Load()
	return since != nil && time.Since(*since) >= atLeast
}

// writeAll waits for room even in a file that is non-blocking. The mode is shared
// with every process that has the same pipe or terminal, so any of them may set it
// at any time, and we must not change it.
func writeAll(to io.Writer, text []byte) error {
	for {
		n, err := to.Write(text)
		file, isFile := to.(*os.File)
		if !isFile || !errors.Is(err, syscall.EAGAIN) {
			return err
		}
		text = text[n:]
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLOUT}}, -1) // if it fails, the next write tells why
	}
}
