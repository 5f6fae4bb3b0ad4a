package shm

import (
	"fmt"
	"math/rand/v2"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/mem"
)

// placement says where the PEs run. A host is a machine, whose PEs share a control area.
// It is one node, unless it is the only one and simulates several.
type placement struct {
	host           int32 // the one that this area is on
	simulatedNodes int   // or 0
	simulatedBlock int   // how many consecutive PEs a simulated node gets at a time
	seed           uint64
	simulationID   [2]uint64 // random; names the sockets that hand out the nodes' files
}

const largestPage = 64 << 10

// NoHost is the host of an area that no PE uses.
const NoHost = -1

type hostName [128]byte

// Place makes this the area of one of several hosts, given each PE's and their names. Hosts are
// numbered from 0. It must come before any PE attaches.
func (a *Area) Place(hostOf []int32, names []string, host int) {
	copy(a.hostOf, hostOf)
	for i, name := range names {
		mem.SetText(a.hostNames[i][:], name)
	}
	a.host = int32(host)
}

// EvenShare returns how many PEs one host gets, where they are spread evenly. The first hosts take the remainder.
func EvenShare(pes, hosts, host int) int { return (pes + hosts - 1 - host) / hosts }

// HostName returns the name of a PE's host as the user wrote it, or "" if no hosts were named.
func (a *Area) HostName(pe int) string { return mem.Text(a.hostNames[a.hostOf[pe]][:]) }

// OnHost returns the PEs that share this area, in ascending order.
func (a *Area) OnHost() (pes []int) {
	for pe, host := range a.hostOf {
		if host == a.host {
			pes = append(pes, pe)
		}
	}
	return pes
}

// Simulate records the simulation that the settings ask for, unless the job has several
// hosts or one PE. The start-up barrier must follow.
func (a *Area) Simulate(s config.Settings) {
	block := min(max(s.SimulateBlock, 1), a.PEs)
	if nodes := min(s.Simulate, (a.PEs+block-1)/block); nodes > 1 && len(a.OnHost()) == a.PEs {
		a.simulatedNodes, a.simulatedBlock = nodes, block
		a.seed, a.simulationID = s.Seed, [2]uint64{rand.Uint64(), rand.Uint64()}
	}
}

// Simulation returns the seed and a unique name of the job's simulation, if it is one.
func (a *Area) Simulation() (seed uint64, name string, ok bool) {
	return a.seed, fmt.Sprint(a.simulationID), a.simulatedNodes > 0
}

// Nodes returns the node of each PE.
func (a *Area) Nodes() []int32 {
	if a.simulatedNodes == 0 {
		return a.hostOf
	}
	nodes := make([]int32, a.PEs)
	for pe := range nodes {
		nodes[pe] = int32(pe / a.simulatedBlock % a.simulatedNodes)
	}
	return nodes
}

// UseMemory gives a simulated node a file of its own, at least End bytes long, in place
// of the job's. Nobody may have used the node's tables yet.
func (a *Area) UseMemory(file File) error {
	a.Memory = file
	return file.mapOver(a.region.Bytes[a.tablesAt:], a.tablesAt)
}
