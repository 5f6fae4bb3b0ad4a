//go:build libfabric && cgo

package bootstrap

/*
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

struct beats {
	int *sockets, count, microseconds;
};

static void *beat(void *argument) {
	for (const struct beats *b = argument;; usleep(b->microseconds))
		for (int i = 0; i < b->count; i++)
			send(b->sockets[i], "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	return NULL;
}

// The thread takes none of the program's signals.
static int start_beats(int *sockets, int count, int microseconds) {
	static struct beats b;
	b = (struct beats){sockets, count, microseconds};
	sigset_t all, old;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	pthread_t thread;
	int error = pthread_create(&thread, NULL, beat, &b);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return error;
}
*/
import "C"

import (
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/shm"
)

// A hostStream connects a leader and PE 0. Their goroutines take turns with the program's, of which
// there may be thousands. So the heartbeats that count come from a thread of C, as bare bytes on a
// connection of their own, and the other end asks the kernel for them just before it judges.
type hostStream struct {
	*tls.Conn
	heartbeats *tls.Conn // only its handshake uses TLS; it stays open for the thread
}

func (s hostStream) address() string { return s.LocalAddr().(*net.TCPAddr).IP.String() }

func (s hostStream) socket() (socket int) {
	raw, _ := s.heartbeats.NetConn().(*net.TCPConn).SyscallConn() // neither call fails on an open connection
	_ = raw.Control(func(fd uintptr) { socket = int(fd) })
	return socket
}

// Alive reports whether heartbeats have come since the last call.
func (s hostStream) Alive() (alive bool) {
	givenUpOn.Lock()
	defer givenUpOn.Unlock()
	for buffer := make([]byte, 512); ; alive = true {
		n, _ := unix.Read(s.socket(), buffer)
		if n <= 0 {
			return alive
		}
		givenUpOn.seen = givenUpOn.seen || slices.Contains(buffer[:n], givingUp)
	}
}

// givingUp, among the heartbeats, says that the sender has reported the receiver as silent. mpirun continues
// a stopped process before it kills it. That would find its peers gone, and blame them in a second report.
const givingUp = 1

var givenUpOn struct {
	sync.Mutex // from reading a byte until it is recorded
	seen       bool
}

func (s hostStream) giveUp() { _, _ = s.heartbeats.NetConn().Write([]byte{givingUp}) } // it may be dead

// wasGivenUpOn reports whether any other host has reported this one as silent.
func wasGivenUpOn() bool {
	for _, s := range beating {
		s.Alive()
	}
	givenUpOn.Lock()
	defer givenUpOn.Unlock()
	return givenUpOn.seen
}

// beating keeps the garbage collector from closing the thread's sockets.
var beating []hostStream

func startHeartbeats(streams []hostStream, timeout time.Duration) error {
	sockets := (*[shm.MaxPEs]C.int)(C.malloc(shm.MaxPEs * C.sizeof_int))
	for i, s := range streams {
		sockets[i] = C.int(s.socket())
	}
	beating = streams
	if errno := C.start_beats(&sockets[0], C.int(len(streams)), C.int(control.HeartbeatInterval(timeout).Microseconds())); errno != 0 {
		return fmt.Errorf("cannot start a thread for heartbeats (%w): raise `ulimit -u`", unix.Errno(errno))
	}
	return nil
}
