package bootstrap

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// This file uses sockets directly: package net would link the C library into
// every program, which slows each PE's start.

// A jobSocket names a Unix socket that is unique to one user and one job.
type jobSocket struct {
	name     string
	deadline time.Time // for all PEs to meet there
}

// startupTimeout bounds start-up under launchers that do not tell us of a dead peer.
const startupTimeout = time.Minute

func newJobSocket(key string) jobSocket {
	sum := sha256.Sum256([]byte(key))
	return jobSocket{fmt.Sprintf("goshmem-%d-%x", os.Geteuid(), sum[:12]), time.Now().Add(startupTimeout)}
}

// openCloseOnExec calls open and sets close-on-exec before any fork can intervene.
func openCloseOnExec(open func() (int, error)) (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := open()
	if err == nil {
		unix.CloseOnExec(fd)
	}
	return fd, err
}

// open makes a socket, prepares it for the job's address, and hands it to Go's poller.
func (p jobSocket) open(create bool, prepare func(fd int, address unix.Sockaddr) error) (*os.File, error) {
	address, err := p.address(create)
	if err != nil {
		return nil, err
	}
	fd, err := openCloseOnExec(func() (int, error) { return unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0) })
	if err != nil {
		return nil, err
	}
	if err := prepare(fd, address); err != nil {
		_ = unix.Close(fd) // never used
		return nil, err
	}
	return p.pollable(fd)
}

func (p jobSocket) pollable(fd int) (*os.File, error) {
	err := unix.SetNonblock(fd, true)
	file := os.NewFile(uintptr(fd), "socket")
	return file, errors.Join(err, file.SetDeadline(p.deadline))
}

// openWhenReadable gets a descriptor from a socket. It calls open until that would not block.
func openWhenReadable(socket *os.File, open func(socket int) (int, error)) (opened int, err error) {
	conn, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	waitErr := conn.Read(func(fd uintptr) bool {
		opened, err = openCloseOnExec(func() (int, error) { return open(int(fd)) })
		return !errors.Is(err, unix.EAGAIN)
	})
	return opened, cmp.Or(waitErr, err)
}

func (p jobSocket) listen() (listener *os.File, stop func(), err error) {
	listener, err = p.open(true, func(fd int, address unix.Sockaddr) error {
		return errors.Join(unix.Bind(fd, address), unix.Listen(fd, unix.SOMAXCONN))
	})
	if err != nil {
		return nil, nil, err
	}
	release := p.hold()
	return listener, func() {
		release()
		_ = listener.Close() // nothing was written
	}, nil
}

// handOut sends the shared file to each of some PEs as it dials, and passes on its connection,
// even if the PE has died meanwhile. It closes those of other users, and refuses any other rank.
func (p jobSocket) handOut(listener, memory *os.File, pes []int, served func(conn *os.File, rank int)) error {
	absent := make(map[uint16]bool, len(pes))
	for _, pe := range pes {
		absent[uint16(pe)] = true
	}
	for len(absent) > 0 {
		fd, err := openWhenReadable(listener, accept)
		if errors.Is(err, unix.ECONNABORTED) { // on BSD, the PE has died
			continue
		}
		if err != nil {
			return err
		}
		conn, err := p.pollable(fd)
		var rank uint16
		if err != nil || CheckUser(fd) != nil || binary.Read(conn, binary.LittleEndian, &rank) != nil {
			_ = conn.Close() // nothing was written
			continue
		}
		if !absent[rank] {
			_, _ = conn.Write([]byte{0}) // an answer without a file tells a refusal from a death
			_ = conn.Close()
			continue
		}
		if err := unix.Sendmsg(fd, []byte{0}, unix.UnixRights(int(memory.Fd())), nil, 0); err != nil && !IsGone(err) {
			return err
		}
		if err := conn.SetDeadline(time.Time{}); err != nil {
			return err
		}
		delete(absent, rank)
		served(conn, int(rank))
	}
	return nil
}

func accept(listener int) (int, error) {
	accepted, _, err := unix.Accept(listener)
	return accepted, err
}

// IsGone reports whether an error on a connection means that the process at its other end has ended.
func IsGone(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.ENOTCONN)
}

var errElsewhere = errors.New("it is in another network namespace, as in a container of its own")

// dial waits for the first PE to listen, and gets the shared file from it.
func (p jobSocket) dial(rank int) (conn, memory *os.File, err error) {
	const maxPause = 20 * time.Millisecond
	for pause, wasHidden := 100*time.Microsecond, false; ; pause = min(2*pause, maxPause) {
		listens := pause == maxPause && p.seesBeacon() // first, so that a refusal cannot be from before it did
		conn, err = p.open(false, connect)
		notYet := errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EINTR)
		isHidden := listens && errors.Is(err, unix.ECONNREFUSED)
		if isHidden && wasHidden { // once, the PE may have died in between
			return nil, nil, errElsewhere
		}
		wasHidden = isHidden
		if !notYet || time.Now().After(p.deadline) {
			break
		}
		time.Sleep(pause)
	}
	if err == nil {
		err = binary.Write(conn, binary.LittleEndian, uint16(rank))
	}
	if err != nil {
		return nil, nil, err
	}
	received, err := openWhenReadable(conn, func(socket int) (int, error) { return ReceiveDescriptor(socket, 0) })
	if err != nil {
		return nil, nil, err
	}
	return conn, os.NewFile(uintptr(received), "shared memory"), conn.SetDeadline(time.Time{})
}

func connect(fd int, address unix.Sockaddr) error {
	if err := unix.Connect(fd, address); err != nil {
		return err
	}
	return CheckUser(fd)
}

// ReceiveDescriptor takes a descriptor that came with one byte. The options are recvmsg's flags.
func ReceiveDescriptor(socket, options int) (int, error) {
	space := make([]byte, unix.CmsgSpace(4))
	answered, n, flags, _, err := unix.Recvmsg(socket, make([]byte, 1), space, options)
	switch {
	case err != nil:
		return 0, err
	case answered == 0:
		return 0, io.EOF
	case flags&unix.MSG_CTRUNC != 0: // there was room for it in the message
		return 0, unix.EMFILE
	}
	if messages, _ := unix.ParseSocketControlMessage(space[:n]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return 0, errors.New("turned away")
}
