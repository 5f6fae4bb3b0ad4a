package cluster

import (
	"bytes"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/launch"
)

// write is the agent's end of a PE's output. It ignores errors, so that the PE is not blocked while the job ends.
func (a remote) write(stream launch.Stream, p []byte) {
	_, _ = a.Call(text{stream, bytes.Clone(p)}, control.NoLimit)
}

// fetch fills and closes a file with the pieces that the coordinator gives for a query.
func (a remote) fetch(file *os.File, query func(offset int) control.Message) error {
	for offset := 0; ; {
		p, err := control.Ask[piece](a.Spoke, query(offset))
		if err == nil {
			_, err = file.Write(p)
		}
		if err != nil || len(p) == 0 {
			return errors.Join(err, file.Close())
		}
		offset += len(p)
	}
}

// readInput is the coordinator's end of PE 0's input, which takes an error for the end. It leaves a
// terminal alone while the job is in the background: a read would stop pgasrun, though PE 0 may never want input.
func readInput(stdin *os.File) piece {
	fd, buffer := int(stdin.Fd()), make(piece, pieceSize)
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1); errors.Is(err, unix.EINTR) {
			continue
		}
		own, _ := unix.Getpgid(0) // cannot fail for the caller
		if foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && foreground != own {
			time.Sleep(100 * time.Millisecond)
			continue
		}
		if n, err := stdin.Read(buffer); !errors.Is(err, unix.EAGAIN) { // another process may make it non-blocking
			return buffer[:n]
		}
	}
}
