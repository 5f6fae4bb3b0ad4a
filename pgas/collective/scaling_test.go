package collective_test

import (
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

// sent is what the busiest node, and all nodes, sent to others during a call.
type sent struct{ most, total rma.Traffic }

func measure(t *testing.T, pe *pgas.PE, what string, call func()) (s sent) {
	traffic := func() rma.Traffic {
		job.Current.RMA.Drain() // a packet counts once the network has taken it
		return job.Current.RMA.Traffic()
	}
	before := traffic()
	call()
	after := traffic()
	all := collective.CollectValue(pe.World(), [2]int{after.Packets - before.Packets, after.Bytes - before.Bytes})
	for _, node := range (*team.Team)(pe.World()).Nodes() {
		var own rma.Traffic
		for _, member := range node.Members {
			own.Packets, own.Bytes = own.Packets+all[member][0], own.Bytes+all[member][1]
		}
		s.most.Packets, s.most.Bytes = max(s.most.Packets, own.Packets), max(s.most.Bytes, own.Bytes)
		s.total.Packets, s.total.Bytes = s.total.Packets+own.Packets, s.total.Bytes+own.Bytes
	}
	if pe.Rank() == 0 {
		t.Logf("%s: a node sent at most %d packets and %d bytes; all sent %d bytes", what, s.most.Packets, s.most.Bytes, s.total.Bytes)
	}
	return s
}

// isAbout stops the test unless bytes is the data, and a little for headers.
func isAbout(t *testing.T, what string, bytes, data int) {
	t.Helper()
	if bytes < data || bytes > data+data/20 {
		t.Fatalf("%s: %d bytes crossed, want %d", what, bytes, data)
	}
}

// footprint is the median PE's memory after Init, in bytes.
type footprint struct{ Heap, Shared int }

func medianFootprint(pe *pgas.PE) footprint {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	shared := testkit.SharedMemory()
	median := func(own int) int {
		all := collective.CollectValue(pe.World(), own)
		slices.Sort(all)
		return all[len(all)/2]
	}
	return footprint{median(int(stats.HeapAlloc)), median(shared)}
}

func TestScalingWithNodes(t *testing.T) {
	testkit.Modeless(t)
	const dirVar = "SCALING_TEST_DIR" // where each job leaves its footprint
	if os.Getenv(dirVar) == "" {
		t.Setenv(dirVar, t.TempDir())
	}
	file := func(nodes int) string { return filepath.Join(os.Getenv(dirVar), fmt.Sprint(nodes)) }
	for _, nodes := range []int{4, 16, 64} {
		testkit.OnNodes(t, nodes, nodes, func(t *testing.T, pe *pgas.PE) {
			if f := medianFootprint(pe); pe.Rank() == 0 {
				t.Logf("%d nodes: %+v", nodes, f)
				testkit.Must(t, os.WriteFile(file(nodes), mem.Bytes(mem.One(&f)), 0o600))
			}
			checkRounds(t, pe, bits.Len(uint(nodes-1)))
		})
	}

	load := func(nodes int) footprint {
		data, err := os.ReadFile(file(nodes))
		testkit.Must(t, err)
		return *mem.At[footprint](data)
	}
	// A further node costs entries in a few tables, and the copy of its member's flags.
	small, large := load(4), load(64)
	if heap, shared := (large.Heap-small.Heap)/60, (large.Shared-small.Shared)/60; heap > 512 || shared > mem.Size[groupsync.Flags]()+256 {
		t.Fatalf("each further node takes %d bytes of Go heap and %d of shared memory", heap, shared)
	}
}

// checkRounds must come before any call that talks to other peers.
func checkRounds(t *testing.T, pe *pgas.PE, rounds int) {
	testkit.Equal(t, "packets of a barrier", measure(t, pe, "Barrier", pe.Barrier).most.Packets, rounds)

	// A round with payloads may leave in several packets, so count steps and peers instead.
	world := (*team.Team)(pe.World())
	measure(t, pe, "ReduceValue", func() {
		before := world.Steps()
		collective.ReduceValue(pe.World(), collective.Sum, -1)
		testkit.Equal(t, "sync steps of a short reduction", world.Steps()-before, 1)
	})
	testkit.Equal(t, "peers since Init", job.Current.RMA.Traffic().Peers, rounds)
}

// What a node sends must not grow with the PEs on it, if they have consecutive ranks.
func TestTrafficOfNodesWithSeveralPEs(t *testing.T) {
	for _, p := range []placement{{32, 4, 8}, {48, 16, 3}, {128, 64, 2}} {
		if p.nodes > 4 && (!testkit.Long || !testkit.Plain()) { // no mode changes what is sent
			continue
		}
		p.run(t, func(t *testing.T, pe *pgas.PE) {
			checkLongCalls(t, pe, p)
			checkShortCalls(t, pe, p)
		})
	}
}

func checkLongCalls(t *testing.T, pe *pgas.PE, p placement) {
	const size = 1 << 20
	world, others := pe.World(), p.nodes-1
	floats, integers := make([]float64, size/8), pgas.Make[int](pe, size/8).Local()
	expect := func(what string, byAll, byOne int, call func()) {
		s := measure(t, pe, what+" of 1 MiB", call)
		isAbout(t, what+", all nodes", s.total.Bytes, byAll*size)
		isAbout(t, what+", the busiest node", s.most.Bytes, byOne)
	}
	expect("Broadcast", others, size, func() { collective.Broadcast(world, floats, 1) })
	expect("a float sum", 2*others, 2*size, func() { collective.Reduce(world, collective.Sum, floats, floats) })
	expect("an integer sum", 2*others, 2*size*others/p.nodes, func() { collective.Reduce(world, collective.Sum, integers, integers) })
	if p.nodes > 16 {
		return // the rest work alike on any number
	}
	expect("Scan", others, size, func() { collective.Scan(world, collective.Sum, floats, floats) })
	own := floats[:(len(floats)+p.pes-1)/p.pes]
	expect("Collect", others, size*others/p.nodes, func() { collective.Collect(world, integers, mem.Slice[int](mem.Bytes(own))) })
}

func checkShortCalls(t *testing.T, pe *pgas.PE, p placement) {
	const size, block, perMember = 1 << 10, 256, 48 // the last is a payload and its record
	world, far, rounds := pe.World(), p.pes-p.block, bits.Len(uint(p.nodes-1))
	expect := func(what string, packets, bytes int, call func()) {
		// The progress goroutine may send a batch before it is complete, so allow for twice the packets.
		got, packets := measure(t, pe, what, call), 2*(rounds+packets)
		bytes += far*perMember + got.most.Packets*64
		if mean := got.total.Packets / p.nodes; mean > packets || got.most.Bytes > bytes {
			t.Fatalf("%s: nodes sent up to %d bytes, and on average %d packets; want at most %d and %d", what, got.most.Bytes, mean, bytes, packets)
		}
	}
	integers, floats, blocks := make([]int, size/8), make([]float64, size/8), make([]byte, p.pes*block)
	expect("an integer sum of 1 KiB", 2, 3*size, func() { collective.Reduce(world, collective.Sum, integers, integers) })
	expect("a float sum of 1 KiB", 2, 3*size, func() { collective.Reduce(world, collective.Sum, floats, floats) })
	expect("AllToAll of 256 bytes a pair", p.nodes-1, p.block*far*(block+16), func() { collective.AllToAll(world, make([]byte, len(blocks)), blocks) })
}

// Where ranks are dealt round the nodes, only integers can be combined before they cross.
func TestTrafficOfScatteredRanks(t *testing.T) {
	const pes, nodes, size = 9, 3, 9 << 14
	onNodes(t, pes, nodes, func(t *testing.T, pe *pgas.PE) {
		world := pe.World()
		for _, buf := range [][]byte{make([]byte, size), pgas.Make[byte](pe, size).Local()} {
			expect := func(what string, copies int, call func()) {
				isAbout(t, what, measure(t, pe, what, call).total.Bytes, copies*size)
			}
			expect("Broadcast", nodes-1, func() { collective.Broadcast(world, buf, 4) })
			expect("Collect", nodes-1, func() { collective.Collect(world, nil, buf[:size/pes]) })
			expect("an integer sum", 2*(nodes-1), func() { collective.Reduce(world, collective.Sum, buf, buf) })
			const farOperands = pes - pes/nodes
			floats := mem.Slice[float32](buf)
			expect("a float sum", farOperands+nodes-1, func() { collective.Reduce(world, collective.Sum, floats, floats) })
		}
	})
}
