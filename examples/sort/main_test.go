package main

import (
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

func TestSort(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		for _, keys := range []int{0, 2, 10001} {
			testkit.Must(t, run(pe, keys))
		}
		own := uint32(pe.Rank() * bucketWidth)
		testkit.Equal(t, "a changed key is noticed", verify(pe, []uint32{own}, []uint32{own + 1}) != nil, true)
	}, 1, 3, 7)
}
