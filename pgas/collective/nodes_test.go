package collective_test

import (
	"testing"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

// Each placement must give the bits of one plain loop, and so those of the others.
func TestFloatSumsAreTheSameBitsOnAnyNodes(t *testing.T) {
	for _, nodes := range []int{1, 2, 5} {
		onNodes(t, 5, nodes, sumFloats)
	}
}

// The nodes are uneven, and enough for a broadcast to be relayed twice.
func TestRandomSequencesOnNodes(t *testing.T) {
	onNodes(t, 7, 5, func(t *testing.T, pe *pgas.PE) {
		collective.SetSlotSize(128)
		randomSequence(t, pe, 200, 1000)
	})
}
