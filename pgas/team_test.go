package pgas_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

func members(team *pgas.Team) (pes []int) {
	for rank := 0; team != nil && rank < team.Size(); rank++ {
		pes = append(pes, team.WorldRank(rank))
	}
	return pes
}

func TestSplitStrided(t *testing.T) {
	pgastest.Run(t, 4, func(t *testing.T, pe *pgas.PE) {
		for _, c := range [][2][]int{{{3, -1, 4}, {3, 2, 1, 0}}, {{1, 2, 2}, {1, 3}}, {{2, 0, 1}, {2}}} {
			args, want := c[0], c[1]
			team, err := pe.World().SplitStrided(args[0], args[1], args[2])
			testkit.Must(t, err)
			if !slices.Contains(want, pe.Rank()) {
				want = nil
			}
			testkit.Equal(t, "members", members(team), want)
			testkit.Equal(t, "own rank there", pe.World().Translate(pe.Rank(), team), slices.Index(want, pe.Rank()))
			team.Free()
		}
		for _, args := range [][3]int{{0, 0, 2}, {1, 1, 4}, {-1, 1, 1}, {1, -1, 3}, {0, 1, 0}, {0, 1 << 62, 3}} {
			if team, err := pe.World().SplitStrided(args[0], args[1], args[2]); team != nil || err == nil {
				t.Fatalf("%v is accepted", args)
			}
		}
	})
}

func TestSplit2D(t *testing.T) {
	pgastest.Run(t, 10, func(t *testing.T, pe *pgas.PE) {
		row, column, err := pe.World().Split2D(3)
		testkit.Must(t, err)
		testkit.Equal(t, "row", members(row), [][]int{{0, 1, 2}, {3, 4, 5}, {6, 7, 8}, {9}}[pe.Rank()/3])
		testkit.Equal(t, "column", members(column), [][]int{{0, 3, 6, 9}, {1, 4, 7}, {2, 5, 8}}[pe.Rank()%3])
		testkit.Equal(t, "edges", []int{row.WorldRank(-1), row.WorldRank(row.Size()), row.Translate(7, column)}, []int{-1, -1, -1})
		row, column, err = pe.Shared().Split2D(99)
		testkit.Must(t, err)
		testkit.Equal(t, "sizes at a clamped width", [2]int{row.Size(), column.Size()}, [2]int{pe.Shared().Size(), 1})
		_, _, err = pe.World().Split2D(0)
		testkit.Equal(t, "width 0 is an error", err != nil, true)
	})
}

func TestSubTeamsNeedOnlyTheirMembers(t *testing.T) {
	pgastest.Run(t, 7, func(t *testing.T, pe *pgas.PE) {
		color := pe.Rank()%3 - 1
		parent, err := pe.World().Split(color, -pe.Rank()/4)
		testkit.Must(t, err)
		testkit.Equal(t, "members", members(parent), [][]int{nil, {4, 1}, {5, 2}}[color+1])
		if parent == nil {
			testkit.Panics(t, parent.Barrier, "pgas: Barrier", "nil")
			testkit.Panics(t, pe.World().Free, "world")
			return
		}
		child, err := parent.Split(0, pe.Rank())
		testkit.Must(t, err)
		parent.Free()
		testkit.Panics(t, parent.Sync, "after Free")
		child.Barrier()
		child.Sync()
		testkit.Equal(t, "ranks", collective.CollectValue(child, pe.Rank()), []int{color + 1, color + 4})
	})
}

func TestManyLiveTeams(t *testing.T) {
	pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) {
		teams := make([]*pgas.Team, 1100)
		for i := range teams {
			var err error
			teams[i], err = pe.World().Split(0, 0)
			testkit.Must(t, err)
		}
		for _, team := range teams {
			ones := slices.Repeat([]int{1}, 100) // needs a staging buffer
			collective.Reduce(team, collective.Sum, ones, ones)
			testkit.Equal(t, "sum", ones[99], 3)
		}
	})
}

func TestSplitAndFreeLeakNothing(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		usage := func(rounds int) (shared, private int) {
			for range rounds {
				team, err := pe.World().Split(0, 0)
				testkit.Must(t, err)
				team.Barrier()
				team.Free()
			}
			runtime.GC()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			return testkit.SharedMemory(), int(stats.HeapAlloc)
		}
		rounds := testkit.Rounds(100000)
		if !testkit.Tuned {
			rounds /= 10
		}
		sharedBefore, privateBefore := usage(100)
		if shared, private := usage(rounds); shared > sharedBefore+128<<10 || private > privateBefore+256<<10 {
			t.Fatalf("shared memory grew from %d to %d, and the Go heap from %d to %d", sharedBefore, shared, privateBefore, private)
		}
	})
}
