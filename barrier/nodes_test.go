package barrier_test

import (
	"testing"

	"github.com/goshmem/goshmem/barrier"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

func TestFlagsOnAnotherNodeAreRefused(t *testing.T) {
	testkit.OnNodes(t, 2, 2, func(t *testing.T, pe *pgas.PE) {
		all := pgas.Make[uint64](pe, 2*barrier.Words()).On(0)
		flags := func(member int) pgas.Array[uint64] {
			return all.Slice(member*barrier.Words(), (member+1)*barrier.Words())
		}
		if pe.Rank() == 1 {
			testkit.Panics(t, func() { barrier.New(barrier.Auto, 1, 2, flags) }, "member 1", "another node")
		}
	})
}
