//go:build libshmem

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/bootstrap"
	"github.com/goshmem/goshmem/internal/shm"
	"github.com/goshmem/goshmem/internal/team"
)

// Each PE's statics are a file of their own (statics.c), which every PE of the node maps at the top of
// that PE's segment. The descriptors travel round a ring of Unix sockets. So a PE holds one at a time,
// and needs no right to look into another's /proc, which containers withhold.

// A socketID is the random part of an abstract address.
type socketID [2]uint64

func (id socketID) address() unix.Sockaddr {
	return &unix.SockaddrUnix{Name: fmt.Sprintf("@goshmem-statics-%016x%016x", id[0], id[1])}
}

// mapStatics is a sync step of the world that ends the job unless all PEs' statics have one size.
// It then maps those of the caller's node, given the file of its own.
func mapStatics(file, size int) {
	var id socketID
	listener := -1
	if size > 0 && len(world.Neighbours()) > 1 {
		id = socketID{rand.Uint64(), rand.Uint64()}
		listener = newSocket()
		defer closeFile(listener)
		checkSharing(errors.Join(unix.Bind(listener, id.address()), unix.Listen(listener, unix.SOMAXCONN)))
	}
	ring, place := world.Neighbours(), world.Place()
	next := ring[(place+1)%len(ring)]
	world.Begin(initKind, nil, team.Args{A: size}, 0)
	team.Exchange(world, id)
	id = *team.PayloadOf[socketID](world, next)
	defer world.End()

	if size > 0 {
		mapInSegment(self.Rank(), file, size)
	}
	if listener < 0 {
		return
	}
	to := dial(next, id)
	defer closeFile(to)
	from := accept(listener)
	defer closeFile(from)

	// A PE sends one more descriptor than it has received, so the ring holds too few to fill every socket.
	send(to, file)
	for distance := 1; distance < len(ring); distance++ {
		received := receive(from)
		if distance < len(ring)-1 {
			send(to, received)
		}
		mapInSegment(ring[(place+len(ring)-distance)%len(ring)], received, size)
		closeFile(received)
	}
}

func mapInSegment(pe, file, size int) {
	top := segment(pe)[len(segment(pe))-size:]
	_, err := unix.MmapPtr(file, 0, unsafe.Pointer(&top[0]), uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	checkSharing(os.NewSyscallError("mmap", err))
	_ = unix.Madvise(top, unix.MADV_DONTDUMP) // only advice; a core has the PE's own at their addresses
	shm.OnMap(top)
}

func newSocket() int {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	checkSharing(err)
	return socket
}

func closeFile(file int) { _ = unix.Close(file) } // what was sent stays queued

func dial(pe int, id socketID) int {
	socket := newSocket()
	err := uninterrupted(func() error { return unix.Connect(socket, id.address()) })
	if errors.Is(err, unix.ECONNREFUSED) {
		failf("cannot share statics with PE %d, which has ended or is in another network namespace: give a host's PEs the same one", pe)
	}
	checkSharing(err)
	if err := bootstrap.CheckUser(socket); err != nil { // that PE would turn us away, and wait for ever
		failf("cannot share statics with PE %d, which runs as another user (%v): give a host's PEs the same one", pe, err)
	}
	return socket
}

// accept turns other users away, since an abstract address has no permissions.
func accept(listener int) (socket int) {
	for {
		checkSharing(uninterrupted(func() (err error) {
			socket, _, err = unix.Accept4(listener, unix.SOCK_CLOEXEC)
			return err
		}))
		if bootstrap.CheckUser(socket) == nil {
			return socket
		}
		closeFile(socket)
	}
}

func send(socket, file int) {
	checkSharing(uninterrupted(func() error {
		return unix.Sendmsg(socket, []byte{0}, unix.UnixRights(file), nil, unix.MSG_NOSIGNAL)
	}))
}

func receive(socket int) (file int) {
	checkSharing(uninterrupted(func() (err error) {
		file, err = bootstrap.ReceiveDescriptor(socket, unix.MSG_CMSG_CLOEXEC)
		return err
	}))
	return file
}

// uninterrupted repeats a call that one of the program's signal handlers has cut short.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func checkSharing(err error) {
	switch {
	case err == nil:
		return
	case errors.Is(err, unix.EMFILE), errors.Is(err, unix.ETOOMANYREFS):
		err = fmt.Errorf("%w: raise `ulimit -n`", err)
	case bootstrap.IsGone(err):
		world.Step() // which a neighbour that has died never takes, so that its death is what the job reports
	}
	failf("cannot share statics with the node's other PEs: %v", err)
}
