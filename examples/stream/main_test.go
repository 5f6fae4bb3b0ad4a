package main

import (
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

func TestStream(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		for _, c := range []config{{1, 1, 0}, {7, 5000, 0}, {65536, 50, time.Millisecond}} {
			testkit.Must(t, c.run(pe))
		}
	}, 1, 2, 3)
}
