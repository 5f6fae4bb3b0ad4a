package launch

import (
	"bytes"
	"io"
	"sync"
	"time"
)

// lineGrace is how long an unfinished line keeps other PEs' output waiting.
const lineGrace = time.Second

// A sink merges sources without mixing their lines, and buffers nothing. Text
// goes out as it comes, so a prompt shows at once. Whoever leaves a line open
// holds the sink until it ends the line; if it dawdles, the sink ends it.
type sink struct {
	to io.Writer

	mu       sync.Mutex
	holder   *source
	deadline time.Time
	released chan struct{} // closed when the holder's line ends
}

type source struct{ tag string }

func newSink(to io.Writer) *sink { return &sink{to: to} }

// write gives others a turn between the finished lines and the unfinished one.
func (s *sink) write(from *source, text []byte) error {
	end := bytes.LastIndexByte(text, '\n') + 1
	if err := s.writePart(from, text[:end]); err != nil {
		return err
	}
	return s.writePart(from, text[end:])
}

func (s *sink) writePart(from *source, text []byte) error {
	if len(text) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaitTurn(from)

	var out []byte
	if s.holder != nil && s.holder != from {
		out = append(out, '\n')
		s.release()
	}
	for line := range bytes.Lines(text) {
		if s.holder == nil {
			out = append(out, from.tag...)
		}
		out = append(out, line...)
		if line[len(line)-1] == '\n' {
			s.release()
		} else if s.holder == nil {
			s.holder, s.deadline, s.released = from, time.Now().Add(lineGrace), make(chan struct{})
		}
	}
	start := time.Now()
	_, err := s.to.Write(out)
	s.deadline = s.deadline.Add(time.Since(start)) // a slow reader is not the holder's fault
	return err
}

func (s *sink) awaitTurn(from *source) {
	for s.holder != nil && s.holder != from && time.Now().Before(s.deadline) {
		released, expired := s.released, time.After(time.Until(s.deadline))
		s.mu.Unlock()
		select {
		case <-released:
		case <-expired:
		}
		s.mu.Lock()
	}
}

func (s *sink) release() {
	if s.holder != nil {
		close(s.released)
		s.holder = nil
	}
}

// abandon says that a source has ended, so that nobody waits for its line.
func (s *sink) abandon(from *source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holder == from {
		close(s.released)
		s.deadline, s.released = time.Time{}, make(chan struct{})
	}
}
