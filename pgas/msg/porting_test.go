package msg_test

import (
	"slices"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/msg"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

// TestPortingRecipes runs what docs/porting.md offers for calls with no counterpart.
func TestPortingRecipes(t *testing.T) {
	pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("deadlock")()
		world, me := pe.World(), pe.Rank()
		previous, next := testkit.Neighbours(pe)

		in := make([]int, 10000)
		send := msg.Isend(world, slices.Repeat([]int{me}, len(in)), next, 0)
		testkit.Equal(t, "Cancel of a send", send.Cancel(), false)
		_, err := msg.Recv(world, in, previous, 0)
		testkit.Must(t, err)
		testkit.Must(t, msg.WaitAll(send))
		testkit.Equal(t, "Sendrecv", in[len(in)-1], previous)
		testkit.Equal(t, "Test of a finished request", send.Test(), true)

		gathered, _ := collective.AllToAllV(world, nil, []int{10 + me}, []int{1, 0, 0})
		counts := []int{0, 0, 0}
		if me == 0 {
			testkit.Equal(t, "Gather", gathered, []int{10, 11, 12})
			counts = []int{1, 1, 1}
		}
		scattered, _ := collective.AllToAllV(world, nil, gathered, counts)
		testkit.Equal(t, "Scatter", scattered, []int{10 + me})

		const start, logStride, size = 0, 1, 2
		set, err := world.SplitStrided(start, 1<<logStride, size)
		testkit.Must(t, err)
		testkit.Equal(t, "in the active set", set != nil, me != 1)
	})
}
