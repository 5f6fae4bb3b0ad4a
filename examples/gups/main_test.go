package main

import (
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

func TestGups(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		for _, c := range []config{{0, true}, {13, true}, {13, false}} {
			testkit.Must(t, c.run(pe))
		}
	}, 1, 3, 7)
}
