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
	"github.com/goshmem/goshmem/pgas/pgastest"
)

// onNodes runs body on simulated nodes, however the other tests are being run.
func onNodes(t *testing.T, pes, nodes int, body func(*testing.T, *pgas.PE)) {
	t.Run(fmt.Sprintf("%d PEs on %d nodes", pes, nodes), func(t *testing.T) {
		t.Setenv("PGAS_SIMULATE", fmt.Sprint(nodes))
		pgastest.Run(t, pes, body)
	})
}

// sent is what PEs sent to other nodes during a call.
type sent struct{ most, total rma.Traffic }

func measure(t *testing.T, pe *pgas.PE, what string, call func()) (s sent) {
	traffic := func() rma.Traffic {
		job.Current.RMA.Drain() // a packet counts once the network has taken it
		return job.Current.RMA.Traffic()
	}
	before := traffic()
	call()
	after := traffic()
	for _, own := range collective.CollectValue(pe.World(), rma.Traffic{Packets: after.Packets - before.Packets, Bytes: after.Bytes - before.Bytes}) {
		s.most.Packets, s.most.Bytes = max(s.most.Packets, own.Packets), max(s.most.Bytes, own.Bytes)
		s.total.Bytes += own.Bytes
	}
	if pe.Rank() == 0 {
		t.Logf("%s: a PE sent at most %d packets and %d bytes; all sent %d bytes", what, s.most.Packets, s.most.Bytes, s.total.Bytes)
	}
	return s
}

// isCopies stops the test unless bytes is so many copies of a buffer, and a little for headers.
func isCopies(t *testing.T, what string, bytes, copies, size int) {
	t.Helper()
	if least := copies * size; bytes < least || bytes > least+least/10 {
		t.Fatalf("%s: %d bytes crossed, want %d copies of %d", what, bytes, copies, size)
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
	const dirVar = "SCALING_TEST_DIR" // where each job leaves its footprint
	if os.Getenv(dirVar) == "" {
		t.Setenv(dirVar, t.TempDir())
	}
	file := func(nodes int) string { return filepath.Join(os.Getenv(dirVar), fmt.Sprint(nodes)) }
	for _, nodes := range []int{4, 16, 64} {
		t.Setenv("PGAS_SIMULATE", fmt.Sprint(nodes))
		pgastest.Run(t, nodes, func(t *testing.T, pe *pgas.PE) {
			if f := medianFootprint(pe); pe.Rank() == 0 {
				t.Logf("%d nodes: %+v", nodes, f)
				testkit.Must(t, os.WriteFile(file(nodes), mem.Bytes(mem.One(&f)), 0o600))
			}
			checkRounds(t, pe, bits.Len(uint(nodes-1)))

			buf := make([]byte, 1<<20)
			broadcast := measure(t, pe, "Broadcast of 1 MiB", func() { collective.Broadcast(pe.World(), buf, 1) })
			isCopies(t, "all nodes", broadcast.total.Bytes, nodes-1, len(buf))
			isCopies(t, "the busiest node", broadcast.most.Bytes, 2, len(buf))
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

func TestResultsCrossOnceToANode(t *testing.T) {
	const pes, nodes, size = 9, 3, 9 << 14
	onNodes(t, pes, nodes, func(t *testing.T, pe *pgas.PE) {
		world := pe.World()
		for _, buf := range [][]byte{make([]byte, size), pgas.Make[byte](pe, size).Local()} {
			expect := func(what string, copies int, call func()) {
				isCopies(t, what, measure(t, pe, what, call).total.Bytes, copies, size)
			}
			expect("Broadcast", nodes-1, func() { collective.Broadcast(world, buf, 4) })
			expect("Collect", nodes-1, func() { collective.Collect(world, nil, buf[:size/pes]) })
			const farOperands = pes - pes/nodes
			expect("Reduce", farOperands+nodes-1, func() { collective.Reduce(world, collective.Sum, buf, buf) })
		}
	})
}
