package cluster

import (
	"bytes"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/launch"
)

// This file has both ends of the PEs' standard streams.

// openStream is the supervisor's end of a PE's output.
func (s *supervisor) openStream(stream launch.Stream) io.WriteCloser {
	w := &streamWriter{conn: s.conn, stream: stream, taken: make(chan struct{}, 1)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writers[stream] = w
	return w
}

type streamWriter struct {
	conn   *conn
	stream launch.Stream
	taken  chan struct{}
	used   bool
}

func (w *streamWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return len(p), w.pass(bytes.Clone(p))
}

func (w *streamWriter) Close() error {
	if !w.used {
		return nil
	}
	return w.pass(nil)
}

func (w *streamWriter) pass(piece []byte) error {
	w.used = true
	w.conn.send(text{w.stream, piece})
	if _, ok := await(w.conn, w.taken); !ok {
		return io.ErrClosedPipe
	}
	return nil
}

func (s *supervisor) textTaken(stream launch.Stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writers[stream].taken <- struct{}{}
}

// write is the coordinator's end. Pieces keep their order, since the next waits for this one.
func (c *coordinator) write(r *remote, t text) {
	w := r.writers[t.Stream]
	if w == nil {
		w = c.streams.Open(t.Stream)
		r.writers[t.Stream] = w
	}
	go func() {
		// Package launch hears of a failed write in another way.
		if len(t.Bytes) > 0 {
			_, _ = w.Write(t.Bytes)
		} else {
			_ = w.Close()
		}
		r.send(textTaken{t.Stream})
	}()
}

// sendInput relays standard input to PE 0's host.
func (r *remote) sendInput(stdin *os.File) {
	buffer := make([]byte, pieceSize)
	for {
		awaitInput(int(stdin.Fd()))
		n, err := stdin.Read(buffer)
		if errors.Is(err, unix.EAGAIN) {
			continue // another process has made it non-blocking
		}
		r.send(input(bytes.Clone(buffer[:n]))) // the PE takes an error for the end
		if _, ok := await(r.conn, r.inputTaken); !ok || n == 0 {
			return
		}
	}
}

// awaitInput blocks until there is input to read. It leaves a terminal alone while the job is
// in the background: a read would stop pgasrun, though PE 0 may never want input.
func awaitInput(fd int) {
	for {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		own, _ := unix.Getpgid(0) // cannot fail for the caller
		foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
		if err != nil || foreground == own {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// takeInput is the supervisor's end. A PE that reads no more holds up the rest for ever, as with a pipe.
func (s *supervisor) takeInput(piece input) {
	go func() {
		if len(piece) > 0 {
			_, _ = s.stdin.Write(piece) // we hold the other end open
		} else {
			_ = s.stdin.Close()
		}
		s.send(inputTaken{})
	}()
}
