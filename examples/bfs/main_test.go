package main

import (
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

func TestSearch(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		for _, g := range []graph{{1, 3}, {5, 0}, {300, 1}, {testkit.Rounds(10000) + 1, 3}} {
			testkit.Must(t, g.run(pe))
		}
	}, 1, 3, 7)
}
