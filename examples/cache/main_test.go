package main

import (
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

func TestCache(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		for _, keys := range []int{0, 2, 26} {
			testkit.Must(t, run(pe.World(), keys))
		}
	}, 1, 3, 7)
}
