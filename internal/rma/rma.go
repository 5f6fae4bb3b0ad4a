// Package rma is remote memory access: operations on any PE's memory, by loads and
// stores where that PE is on the caller's node, and otherwise through a [Transport].
//
// Every node maps the layout of the whole job, so a global offset means the same on
// all of them. A caller names remote memory by a PE and by the slice of its own
// mapping that has the same global offset. That slice is only a name: nothing here
// writes it, and only Mirror reads it.
//
// An operation on another node becomes a record. Records are batched into packets,
// and the target's process applies them with the CPU, in order. That makes remote
// atomics indivisible against local ones, and lets a put wake a sleeper. Only long
// transfers may go by RMA: see direct.go.
//
// The program and the library's own protocols use the same operations, in operations.go.
// Their [Target] says which [Order] they keep.
package rma

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/park"
)

// MaxPEs is the largest job.
const MaxPEs = 4096

// Endpoint is one PE's access to the memory of all. It is safe from any goroutine.
type Endpoint struct {
	nodes      []int32 // by PE
	local      []bool  // likewise: whether it is on this node
	regions    atomic.Pointer[regions]
	transport  Transport        // nil if the job has one node
	stream     *Stream          // likewise
	direct     DirectTransport  // nil without RMA
	pinning    PinningTransport // nil without RDMA
	directFrom thresholds
	scheduler  Scheduler // nil on a real network
	fail       func(error)
	onPacket   func(from int, packet []byte) // deliver, bound once
	pinner     runtime.Pinner

	mu         sync.Mutex
	peers      []*peer // made on first use
	byPE       []*peer
	unsent     []*peer // those with records that the transport has not taken
	covered    []*peer // those with operations that Quiet must wait for
	conditions []condition
	buffered   int // the sum over all peers
	spare      [][]byte
	traffic    Traffic

	progress
	changed park.EventcountStorage // notified when a packet has come or gone
}

// peer is the traffic with one PE on another node.
type peer struct {
	pe int
	outbox
	requests
	confirmation
	turnstile
	transfers counter // by RMA
	arrived   []bool  // for each transfer that is pending
}

// Traffic is what a PE has sent to other nodes.
type Traffic struct {
	Packets, Bytes, Peers int
	Direct                int // bytes written or read by RMA, which Bytes leaves out
}

// New returns the endpoint of a PE, given the node of every PE. The transport is nil
// if all are on one node. A malformed packet is reported to fail, which ends the job.
func New(rank int, nodes []int32, transport Transport, fail func(error)) *Endpoint {
	e := &Endpoint{nodes: nodes, transport: transport, fail: fail}
	for _, node := range nodes {
		e.local = append(e.local, node == nodes[rank])
	}
	e.scheduler, _ = transport.(Scheduler)
	e.useRMA()
	e.onPacket = e.deliver
	e.regions.Store(new(regions))
	if transport != nil {
		e.byPE, e.stream = make([]*peer, len(nodes)), new(Stream)
		e.stream.limit.Store(StreamSlots)
	}
	if e.scheduler != nil {
		e.stream.fenceWork.Store(1)
	}
	return e
}

// Expose makes memory reachable at a global offset. One goroutine at a time may call it.
func (e *Endpoint) Expose(offset int, memory []byte) {
	regions := append(regions{{offset, memory}}, *e.regions.Load()...)
	e.regions.Store(&regions)
	if e.direct != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.direct.Expose(offset, memory)
	}
}

// Distributed reports whether the job has more than one node.
func (e *Endpoint) Distributed() bool { return e.transport != nil }

// Node returns the node of a PE. Nodes are numbered from 0.
func (e *Endpoint) Node(pe int) int { return int(e.nodes[pe]) }

// Local reports whether a PE is on the caller's node.
func (e *Endpoint) Local(pe int) bool { return e.local[pe] }

// LocalPEs returns Local as a table, which must not be changed.
func (e *Endpoint) LocalPEs() []bool { return e.local }

// Traffic returns the totals so far.
func (e *Endpoint) Traffic() Traffic {
	e.mu.Lock()
	defer e.mu.Unlock()
	return Traffic{e.traffic.Packets, e.traffic.Bytes, len(e.peers), e.traffic.Direct}
}

// Describe says which network this PE uses, or nothing if there is none or another PE speaks for it.
func (e *Endpoint) Describe() string {
	if network, ok := e.transport.(interface{ Describe() string }); ok {
		return network.Describe()
	}
	return ""
}

// lock takes e.mu for an operation, which then follows all that the stream has been given.
func (e *Endpoint) lock() {
	e.mu.Lock()
	e.takeStream()
}

func (e *Endpoint) lockFor(pe int) *peer {
	e.lock()
	return e.peer(pe)
}

func (e *Endpoint) peer(pe int) *peer {
	if e.byPE[pe] == nil {
		e.byPE[pe] = &peer{pe: pe}
		e.peers = append(e.peers, e.byPE[pe])
	}
	return e.byPE[pe]
}
