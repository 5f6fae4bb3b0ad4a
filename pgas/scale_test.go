package pgas_test

import (
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

// pageTables returns the size of this process's page tables, in KiB.
func pageTables(t *testing.T) int {
	status, _ := os.ReadFile("/proc/self/status")
	field := regexp.MustCompile(`VmPTE:\s*(\d+) kB`).FindSubmatch(status)
	if field == nil {
		t.Skip("this system does not report page tables")
	}
	size, err := strconv.Atoi(string(field[1]))
	testkit.Must(t, err)
	return size
}

func TestLargeJobsNeedFewPageTables(t *testing.T) {
	pageTables(t)
	if mem.RaceEnabled || os.Getpagesize() != 4096 {
		t.Skip("the limit is for pages of 4 KiB, without the race detector's shadow memory")
	}
	testkit.OnNodes(t, 160, 1, func(t *testing.T, pe *pgas.PE) {
		const block = 128
		n, lock, counter := pe.Size(), pgas.NewLock(pe), pgas.New[int](pe).On(0)
		src, dst := pgas.Make[int](pe, n*block).Local(), pgas.Make[int](pe, n*block).Local()
		var team *pgas.Team
		measure := func(what string, call func()) {
			before := pageTables(t)
			pe.Barrier()
			call()
			pe.Barrier()
			mean := collective.ReduceValue(pe.World(), collective.Sum, pageTables(t)-before) / n
			if pe.Rank() == 0 {
				t.Logf("%s: %d KiB a PE", what, mean)
				if mean >= 128 {
					t.Errorf("%s adds too many page tables", what)
				}
			}
		}
		measure("Split", func() {
			var err error
			team, err = pe.World().Split(0, -pe.Rank())
			testkit.Must(t, err)
			testkit.Equal(t, "sum", collective.ReduceValue(team, collective.Sum, 1), n)
		})
		measure("20 more Splits", func() { splitMany(t, pe, 20, (*pgas.Team).Barrier) })
		measure("Lock", func() {
			for range 5 {
				pe.Barrier()
				lock.Lock()
				counter.Put(counter.Get() + 1)
				lock.Unlock()
			}
		})
		testkit.Equal(t, "counter", counter.Get(), 5*n)
		measure("Broadcast from 40 roots", func() {
			for root := range 40 {
				collective.Broadcast(team, src[:block], root)
			}
		})
		measure("Collect", func() { collective.Collect(team, dst, src[:block]) })
		measure("Reduce", func() { collective.Reduce(team, collective.Sum, dst, src) })
		measure("AllToAll", func() { collective.AllToAll(team, dst, src) })
		measure("Free", team.Free)
	})
}

// splitMany makes n teams of all PEs, and calls each on every new one.
func splitMany(t testing.TB, pe *pgas.PE, n int, each func(*pgas.Team)) (teams []*pgas.Team) {
	for range n {
		team, err := pe.World().Split(0, 0)
		testkit.Must(t, err)
		each(team)
		teams = append(teams, team)
	}
	return teams
}

func TestTeamLastsUntilAllMembersFree(t *testing.T) {
	pgastest.Run(t, 4, func(t *testing.T, pe *pgas.PE) {
		arena := job.Current.Arena
		before := arena.InUse() // a job of several nodes has a team for each
		teams := splitMany(t, pe, 400, func(team *pgas.Team) {
			team.Barrier()
			if pe.Rank() == 0 {
				team.Free()
			}
		})
		testkit.Equal(t, "the teams take room", collective.ReduceValue(pe.World(), collective.Sum, arena.InUse()-before) > 0, true)
		if pe.Rank() != 0 {
			for _, team := range teams {
				team.Free()
			}
		}
		pe.Barrier()
		testkit.Equal(t, "bytes in use once all have freed", arena.InUse(), before)

		// The same memory serves again, and so must be zero.
		splitMany(t, pe, 400, func(team *pgas.Team) { testkit.Equal(t, "sum", collective.ReduceValue(team, collective.Sum, 1), 4) })
	})
}

func TestSplitWithNoRoomFailsOnAll(t *testing.T) {
	if !testkit.Tuned {
		t.Skip("without hole punching, Finalize would read the whole full arena")
	}
	testkit.OnNodes(t, 3, 1, func(t *testing.T, pe *pgas.PE) {
		arena := job.Current.Arena
		for size := 1 << 30; size >= 1024 && pe.Rank() == 2; {
			if _, err := arena.Alloc(size); err != nil {
				size /= 2
			}
		}
		before := arena.InUse()
		_, err := pe.World().Split(pe.Rank()-1, 0)
		testkit.Fails(t, err, pgas.ErrNoMemory, "PE 2 has no room")
		testkit.Equal(t, "bytes in use", arena.InUse(), before)
		team, err := pe.World().Split(0, -pe.Rank())
		testkit.Must(t, err) // PE 2 comes first, but another can own the team
		team.Barrier()
	})
}

// BenchmarkSplitWhenOneMemberFrees should take the same time an op at any -benchtime.
func BenchmarkSplitWhenOneMemberFrees(b *testing.B) {
	pgastest.Run(b, 2, func(b *testing.B, pe *pgas.PE) {
		splitMany(b, pe, b.N, func(team *pgas.Team) {
			if pe.Rank() == 0 {
				team.Free()
			}
		})
	})
}
