package rma_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/rma/sim"
)

// lateRMA carries out each transfer long after the packets that follow it, as a network
// card may. Over TCP, they never overtake it.
type lateRMA struct {
	rma.Transport
	remote []byte
	due    chan func()
}

func (*lateRMA) Expose(int, []byte)               {}
func (*lateRMA) HasRMA() bool                     { return true }
func (*lateRMA) Reach(_, _, size int) (int, bool) { return size, true }

func (l *lateRMA) StartWrite(_, offset int, src []byte, done func()) {
	l.copyLater(l.remote[offset:], src, done)
}

func (l *lateRMA) StartRead(_, offset int, dst []byte, done func()) {
	l.copyLater(dst, l.remote[offset:], done)
}

func (l *lateRMA) copyLater(dst, src []byte, done func()) {
	time.AfterFunc(10*time.Millisecond, func() {
		l.due <- func() {
			copy(dst, src)
			done()
		}
		l.Wake()
	})
}

func (l *lateRMA) Poll(deliver func(int, []byte)) {
	for len(l.due) > 0 {
		(<-l.due)()
	}
	l.Transport.Poll(deliver)
}

func TestRecordsDoNotOvertakeLongTransfers(t *testing.T) {
	const size = 1 << 20
	ports, fail := make([]sim.Port, 2), func(err error) { t.Error(err) }
	remote := node{rma.New(1, []int32{0, 1}, sim.New(1, ports, 1), fail), make([]byte, memorySize)}
	transport := &lateRMA{sim.New(0, ports, 1), remote.memory, make(chan func(), 1)}
	n := node{rma.New(0, []int32{0, 1}, transport, fail), make([]byte, memorySize)}
	for _, each := range []node{n, remote} {
		each.Expose(0, each.memory)
		each.Start()
	}

	long, src, got := n.target(1, dataAt, size), n.memory[2*size:][:size], make([]byte, size)
	for name, write := range map[string]func(){
		"Put, Fence":    func() { n.Put(long, src); n.Fence() },
		"PutNBI, Fence": func() { n.PutNBI(long, src); n.Fence() },
		"PutNBI, Quiet": func() { n.PutNBI(long, src); n.Quiet() },
		"PutSignal":     func() { n.PutSignal(long, src, n.target(1, dataAt+size, 8), rma.Atomic{Op: rma.Add}); n.Fence() },
		"InOrder":       func() { n.Put(rma.Ordered(1, long.Memory), src) },
	} {
		copy(src, bytes.Repeat([]byte(name), size/len(name)))
		write()
		n.Put(rma.Ordered(1, long.Memory[:5]), []byte("later"))
		n.GetNBI(got, long)
		n.Quiet()
		if string(got[:5]) != "later" || !bytes.Equal(got[5:], src[5:]) {
			t.Errorf("after %s and a short write, the memory starts with %q", name, got[:32])
		}
	}
	if sent := n.Traffic().Bytes + remote.Traffic().Bytes; sent > size {
		t.Errorf("%d bytes went in packets", sent)
	}
}
