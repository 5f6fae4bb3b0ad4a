package collective_test

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

// placement deals PEs round simulated nodes, a block at a time.
type placement struct{ pes, nodes, block int }

// run runs body there, however the other tests are being run.
func (p placement) run(t *testing.T, body func(*testing.T, *pgas.PE)) {
	t.Run(fmt.Sprintf("%d PEs on %d nodes in blocks of %d", p.pes, p.nodes, p.block), func(t *testing.T) {
		t.Setenv(config.SimulateBlockVar, fmt.Sprint(p.block))
		testkit.OnNodes(t, p.pes, p.nodes, body)
	})
}

func onNodes(t *testing.T, pes, nodes int, body func(*testing.T, *pgas.PE)) {
	placement{pes, nodes, 1}.run(t, body)
}

// Each placement must give the bits of one plain loop, and so those of the others.
func TestFloatsAreTheSameBitsOnAnyNodes(t *testing.T) {
	for _, p := range []placement{{5, 1, 1}, {5, 2, 1}, {5, 5, 1}, {6, 3, 2}, {9, 2, 3}} {
		p.run(t, func(t *testing.T, pe *pgas.PE) {
			sumFloats(t, pe)
			keepNaNs(t, pe)
		})
	}
}

// keepNaNs has two members of each element give NaNs with different payloads.
func keepNaNs(t *testing.T, pe *pgas.PE) {
	const n = 1024
	operand := func(rank int) []float64 {
		values := make([]float64, n)
		for i := range values {
			if rank == i%pe.Size() || rank == i/pe.Size()%pe.Size() {
				values[i] = math.Float64frombits(0x7ff8<<48 | 1<<rank)
			}
		}
		return values
	}
	for _, op := range []collective.Op[float64]{collective.Min[float64], collective.Max[float64], collective.Sum[float64]} {
		got, want := operand(pe.Rank()), operand(0)
		for rank := 1; rank < pe.Size(); rank++ {
			op(want, want, operand(rank))
		}
		collective.Reduce(pe.World(), op, got, got)
		testkit.Equal(t, "the same NaNs", bytes.Equal(mem.Bytes(got), mem.Bytes(want)), true)
	}
}

func TestRandomSequencesOnNodes(t *testing.T) {
	t.Setenv(testkit.ManyCores, "1") // or else a chain has one lane
	for i, p := range []placement{
		{7, 5, 1},  // uneven nodes, and enough for a tree of three levels
		{8, 3, 3},  // a chain, with several lanes
		{12, 2, 3}, // one that visits each node twice
	} {
		steps := 20
		if i == 0 && testkit.Long {
			steps = 200
		}
		p.run(t, func(t *testing.T, pe *pgas.PE) {
			collective.SetSlotSize(256)
			randomSequence(t, pe, steps, 1000)
		})
	}
}
