//go:build libfabric && cgo

package ofi

import (
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Not every provider signals its descriptor when it can take an operation that it refused, or
// when it should retransmit. So a wait is this short while work is outstanding, and ends at each tick.
const retryEvery = time.Millisecond

// waker is a pipe that ends a wait. It holds a byte while woken is set.
type waker struct {
	woken          atomic.Bool
	busy           atomic.Bool // work is outstanding
	reader, writer *os.File
	readerFD       int32
}

func (w *waker) openWaker() (err error) {
	w.reader, w.writer, err = os.Pipe()
	if err == nil {
		w.readerFD = int32(w.reader.Fd())
	}
	return err
}

func (w *waker) setBusy(busy bool) {
	if w.busy.Load() != busy {
		w.busy.Store(busy)
	}
}

// Wake implements rma.Transport.
func (w *waker) Wake() {
	first := w.woken.CompareAndSwap(false, true)
	if first {
		_, _ = w.writer.Write([]byte{0}) // the pipe is open and empty
	}
}

// Wait implements rma.Transport. It blocks a thread in poll(2), because Go's netpoller
// looks at descriptors only every 10 ms while goroutines compute.
func (n *Network) Wait(timeout time.Duration) {
	if n.busy.Load() || n.fabric.waitFD < 0 {
		timeout = min(timeout, retryEvery)
	}
	woken := n.block(n.readerFD, timeout)
	if woken {
		// A Wake between these two finds woken set, and is answered by this return.
		_, _ = n.reader.Read(make([]byte, 1))
		n.woken.Store(false)
	}
}

// block waits for the provider or another descriptor, if that is not negative, and
// reports whether the other is readable.
func (n *Network) block(other int32, timeout time.Duration) bool {
	if !n.fabric.mayBlock() {
		return false
	}
	fds := [...]unix.PollFd{{Fd: other, Events: unix.POLLIN}, {Fd: int32(n.fabric.waitFD), Events: unix.POLLIN}}
	_, _ = unix.Poll(fds[:], int((timeout+time.Millisecond-1)/time.Millisecond)) // an interrupted wait only ends early
	return fds[0].Revents != 0
}
