package rma

import (
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma/ofi"
	"github.com/goshmem/goshmem/internal/rma/sim"
)

// HasFabric reports whether this program can connect hosts.
const HasFabric = ofi.Built

// ErrNoFabric is the error of Connect in a program that was built without libfabric.
var ErrNoFabric = ofi.ErrNotBuilt

// Network says how the nodes of a job reach each other.
type Network struct {
	// For simulated nodes: zeroed memory of SimulationSize that all PEs share, and a seed.
	Simulation []byte
	Seed       uint64

	// For hosts. Allgather is collective, and returns what each PE passed to it: at most 504 bytes.
	Secret    []byte
	Allgather func(own []byte) ([][]byte, error)
	Library   string        // the path of libfabric, if not the default
	Timeout   time.Duration // for a peer that does not answer, if not the default
	Ending    func() bool   // if set, reports that PEs may be gone because a signal is ending the job

	Plain   bool              // frames are not encrypted, and long transfers may go by RMA
	Address netip.Addr        // this host's, by which the control plane reaches it, if known
	Warn    func(line string) // if set, tells the user of a silent link

	HostName func(pe int) string // if set, names a PE's host in reports

	// The transport keeps a word in Pulse, from which other PEs can tell whether this one has been able
	// to run. PulseOf blocks until it has read the word of a PE on another host. Once any host has left
	// the job, it returns an error beside the last word that was seen. Both are optional.
	Pulse   *atomic.Uint64
	PulseOf func(pe int) (uint64, error)
}

// SimulationSize returns the length of Network.Simulation for a number of PEs.
func SimulationSize(pes int) int { return pes * mem.Size[sim.Port]() }

// Connect is New for a job of several nodes. Errors that come later go to fail.
func Connect(rank int, nodes []int32, n Network, fail func(error)) (*Endpoint, error) {
	if n.Simulation != nil {
		return New(rank, nodes, sim.New(rank, mem.Slice[sim.Port](n.Simulation), n.Seed), fail), nil
	}
	fabric, err := ofi.Open(ofi.Config{
		Rank: rank, Nodes: nodes, Secret: n.Secret, Plain: n.Plain, Library: n.Library, Address: n.Address, Allgather: n.Allgather,
		Timeout: n.Timeout, Fail: fail, Warn: n.Warn, HostName: n.HostName, Ending: n.Ending, Pulse: n.Pulse, PulseOf: n.PulseOf,
	})
	if err != nil {
		return nil, err
	}
	// The nodes' first PEs probe each other in a ring, which a cut link to any node breaks.
	if own := nodes[rank]; slices.Index(nodes, own) == rank {
		fabric.Probe(slices.Index(nodes, (own+1)%(slices.Max(nodes)+1)))
	}
	return New(rank, nodes, fabric, fail), nil
}
