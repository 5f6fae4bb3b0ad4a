// Package sim is a simulated network between processes on one machine. It is as hostile
// as the memory model allows, so that a missing Fence or Quiet shows up in a test.
package sim

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// Port is the shared memory in which packets for one PE queue. Senders take turns to add
// a packet and then advance tail; the owner reads it and then advances head.
type Port struct {
	locked     atomic.Bool
	head, tail atomic.Int64 // positions in the stream of bytes
	arrived    park.EventcountStorage
	_          [96]byte

	// A packet that starts near the end runs on into the slack, and never wraps round.
	ring [ringSize + labelSize + MaxPacket]byte
}

// label precedes each packet.
type label struct{ from, size int32 }

// MaxPacket is the longest packet that Send takes.
const MaxPacket = 64 << 10

const (
	ringSize  = 256 << 10
	labelSize = 8

	// One packet in so many finds its link blocked for a while. So packets for different
	// PEs overtake each other, which tests the library's own protocols.
	blockOneIn = 64
	blockedFor = 200 * time.Microsecond
)

// Network is one PE's end of the simulation: an rma.Transport and an rma.Scheduler.
type Network struct {
	rank         int
	ports        []Port
	random       *rand.Rand
	blockedUntil map[int]time.Duration // by PE
	woken        atomic.Bool
	scheduler
}

// New returns the end of a PE, given every PE's port.
func New(rank int, ports []Port, seed uint64) *Network {
	// Two streams, so that the timing of packets does not change which writes are held.
	return &Network{
		rank: rank, ports: ports, blockedUntil: map[int]time.Duration{},
		random:    rand.New(rand.NewPCG(seed, uint64(2*rank))),
		scheduler: scheduler{random: rand.New(rand.NewPCG(seed, uint64(2*rank+1))), targets: map[int]*target{}},
	}
}

// Send implements rma.Transport.
func (n *Network) Send(pe int, packet []byte) bool {
	port := &n.ports[pe]
	if n.blocked(pe) || !port.locked.CompareAndSwap(false, true) {
		return false
	}
	tail := port.tail.Load()
	end := tail + int64(labelSize+len(packet))
	fits := end-port.head.Load() <= ringSize
	if fits {
		slot := port.ring[tail%ringSize:]
		*mem.At[label](slot) = label{int32(n.rank), int32(len(packet))}
		copy(slot[labelSize:], packet)
		port.tail.Store(end)
	}
	port.locked.Store(false)
	port.arrived.Eventcount().Notify()
	return fits
}

func (n *Network) blocked(pe int) bool {
	if until, blocked := n.blockedUntil[pe]; blocked && host.Now() < until {
		return true
	}
	delete(n.blockedUntil, pe)
	if n.random.IntN(blockOneIn) == 0 {
		n.blockedUntil[pe] = host.Now() + blockedFor
		return true
	}
	return false
}

// Poll implements rma.Transport.
func (n *Network) Poll(deliver func(from int, packet []byte)) {
	port := &n.ports[n.rank]
	for head, tail := port.head.Load(), port.tail.Load(); head < tail; {
		slot := port.ring[head%ringSize:]
		l := mem.At[label](slot)
		deliver(int(l.from), slot[labelSize:][:l.size])
		head += int64(labelSize + l.size)
		port.head.Store(head)
	}
}

// Wait implements rma.Transport.
func (n *Network) Wait(timeout time.Duration) {
	port := &n.ports[n.rank]
	port.arrived.Eventcount().ParkUnless(func() bool { return n.woken.Swap(false) || port.head.Load() != port.tail.Load() }, timeout)
}

// Wake implements rma.Transport.
func (n *Network) Wake() {
	n.woken.Store(true)
	n.ports[n.rank].arrived.Eventcount().Notify()
}

// Drain implements rma.Transport. A packet that was sent lies in its receiver's port.
func (n *Network) Drain(func(int, []byte)) {}
