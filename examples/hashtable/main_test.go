package main

import (
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

func TestHashtable(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		for _, keys := range []int{0, 2, testkit.Rounds(10000) + 1} {
			testkit.Must(t, run(pe, keys))
		}
		tiny := newTable(pe, pe.Size())
		for key := range tiny.slots.Len() {
			testkit.Must(t, tiny.add(uint64(key+1), 1))
		}
		testkit.Equal(t, "a full table says so", tiny.add(99, 1) != nil, true)
	}, 1, 3, 7)
}
