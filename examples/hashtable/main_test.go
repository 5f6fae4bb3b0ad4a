package main

import (
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

func TestHashtable(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		for _, keys := range []int{0, 2, 10001} {
			testkit.Must(t, run(pe, keys))
		}
		tiny := newTable(pe, 0)
		for key := range tiny.size {
			testkit.Must(t, tiny.add(uint64(key+1), 1))
		}
		testkit.Equal(t, "a full table says so", tiny.add(99, 1) != nil, true)
	}, 1, 3, 7)
}
