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
// There are two sets of operations. Those in program.go follow the memory model, and a
// [Scheduler] may delay and reorder them. Those in ordered.go are for the library's own
// protocols, and reach each PE in the order of the calls.
package rma

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

// MaxPEs is the largest job.
const MaxPEs = 4096

// Endpoint is one PE's access to the memory of all. It is safe from any goroutine.
type Endpoint struct {
	nodes     []int32 // by PE
	local     []bool  // likewise: whether it is on this node
	regions   atomic.Pointer[[]region]
	transport Transport // nil if the job has one node
	scheduler Scheduler // nil on a real network
	fail      func(error)
	onPacket  func(from int, packet []byte) // deliver, bound once

	mu          sync.Mutex
	peers       map[int]*peer // made on first use
	recent      *peer
	unsent      []*peer // those with records that the transport has not taken
	unconfirmed []*peer // those with operations that Quiet must wait for
	spare       [][]byte
	traffic     Traffic

	directTransfers
	progress
	changed park.EventcountStorage // notified when a packet has come or gone
}

// region is a mapped part of the node's shared file.
type region struct {
	offset int
	memory []byte
}

// Traffic is what a PE has sent to other nodes.
type Traffic struct{ Packets, Bytes, Peers int }

// New returns the endpoint of a PE, given the node of every PE. The transport is nil
// if all are on one node. A malformed packet is reported to fail, which ends the job.
func New(rank int, nodes []int32, transport Transport, fail func(error)) *Endpoint {
	e := &Endpoint{nodes: nodes, transport: transport, fail: fail, peers: map[int]*peer{}}
	for _, node := range nodes {
		e.local = append(e.local, node == nodes[rank])
	}
	e.scheduler, _ = transport.(Scheduler)
	e.direct, _ = transport.(DirectTransport)
	e.onPacket = e.deliver
	e.regions.Store(new([]region))
	return e
}

// Expose makes memory reachable at a global offset. One goroutine at a time may call it.
func (e *Endpoint) Expose(offset int, memory []byte) {
	regions := append([]region{{offset, memory}}, *e.regions.Load()...)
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
	return Traffic{e.traffic.Packets, e.traffic.Bytes, len(e.peers)}
}

// offsetOf returns the global offset of memory, and whether it is exposed at all.
func (e *Endpoint) offsetOf(memory []byte) (offset int, exposed bool) {
	for _, r := range *e.regions.Load() {
		if offset, exposed = mem.Within(r.memory, memory); exposed {
			return r.offset + offset, true
		}
	}
	return 0, false
}

func (e *Endpoint) mustOffset(memory []byte) int {
	offset, exposed := e.offsetOf(memory)
	if !exposed {
		panic(fmt.Sprintf("rma: %d bytes at %#x lie outside the job's shared memory", len(memory), mem.Address(memory)))
	}
	return offset
}

// resolve is the inverse of offsetOf. It returns nil if the range is not exposed.
func (e *Endpoint) resolve(offset, size int) []byte {
	for _, r := range *e.regions.Load() {
		if start := offset - r.offset; offset >= r.offset && start <= len(r.memory)-size {
			return r.memory[start : start+size]
		}
	}
	return nil
}
