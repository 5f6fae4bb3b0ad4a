package collective_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

func TestValuesAndOperators(t *testing.T) {
	pgastest.Run(t, 4, func(t *testing.T, pe *pgas.PE) {
		world, me := pe.World(), pe.Rank()
		x := me + 1
		testkit.Equal(t, "Scan", collective.ScanValue(world, collective.Sum, x), []int{1, 3, 6, 10}[me])
		testkit.Equal(t, "ExScan", collective.ExScanValue(world, collective.Sum, x), []int{0, 1, 3, 6}[me])
		testkit.Equal(t, "Collect", collective.CollectValue(world, int8(x)), []int8{1, 2, 3, 4})
		testkit.Equal(t, "Broadcast", collective.BroadcastValue(world, [100]int{99: x}, 2), [100]int{99: 3})
		testkit.Equal(t, "nothing", collective.BroadcastValue(world, struct{}{}, 0), struct{}{})

		for _, n := range []int{1, 1000} { // the plain loop, and the kernels
			every(t, world, n, collective.Sum, x, 10)
			every(t, world, n, collective.Sum, int16(x), 10)
			every(t, world, n, collective.Sum, complex(float32(x), 1), 10+4i)
			every(t, world, n, collective.Prod, complex(0, float64(x)), 24)
			every(t, world, n, collective.Min, int32(2-x), -2)
			every(t, world, n, collective.Max, uint64(x)<<61, 4<<61)
			every(t, world, n, collective.And, uint8(0xf0|x), 0xf0)
			every(t, world, n, collective.Or, uint16(1)<<me, 15)
			every(t, world, n, collective.Xor, uintptr(x), 4)

			floats := slices.Repeat([]float64{math.Copysign(0, float64(me-1)), []float64{1, math.NaN(), 2, 3}[me]}, n)
			least := make([]float64, 2*n)
			collective.Reduce(world, collective.Min, least, floats)
			collective.Reduce(world, collective.Max, floats, floats)
			testkit.Equal(t, "zeros and NaN", math.Signbit(least[0]) && !math.Signbit(floats[0]) && math.IsNaN(least[1]) && math.IsNaN(floats[1]), true)
		}
	})
}

func every[T any](t *testing.T, team *pgas.Team, n int, op collective.Op[T], x, want T) {
	t.Helper()
	buf := slices.Repeat([]T{x}, n)
	collective.Reduce(team, op, buf, buf)
	testkit.Equal(t, "result", buf, slices.Repeat([]T{want}, n))
}

func TestFloatSumsAreTheSameBitsEverywhere(t *testing.T) { testkit.Sizes(t, sumFloats, 3, 8) }

func sumFloats(t *testing.T, pe *pgas.PE) {
	for _, n := range []int{5, 30011} {
		var own []float64
		want := make([]float64, n)
		for rank := range pe.Size() {
			random, values := rand.New(rand.NewPCG(1, uint64(rank))), make([]float64, n)
			for i := range values {
				values[i] = math.Ldexp(random.NormFloat64(), random.IntN(40))
				want[i] += values[i]
			}
			if rank == pe.Rank() {
				own = values
			}
		}
		symmetric := pgas.Make[float64](pe, n).Local()
		for _, inHeap := range []bool{true, false, pe.Rank()%2 == 0} {
			buf := slices.Clone(own)
			if inHeap {
				buf = append(symmetric[:0], own...)
			}
			collective.Reduce(pe.World(), collective.Sum, buf, buf)
			testkit.Equal(t, "sums", buf, want)
		}
	}
}

func TestTeamsRunAtOnce(t *testing.T) {
	pgastest.Run(t, 4, func(t *testing.T, pe *pgas.PE) {
		row, column, err := pe.World().Split2D(2)
		testkit.Must(t, err)
		var workers sync.WaitGroup
		for _, team := range []*pgas.Team{row, column, pe.World()} {
			workers.Go(func() {
				for i := range testkit.Rounds(1000) {
					if got := collective.ReduceValue(team, collective.Sum, i); got != i*team.Size() {
						t.Errorf("round %d gives %d", i, got)
					}
				}
			})
		}
		workers.Wait()
	})
}

func TestStagingIsBounded(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		used := func(bytes int) int {
			buf := make([]int, bytes/8)
			collective.Reduce(pe.World(), collective.Sum, buf, buf)
			collective.Broadcast(pe.World(), buf, 0)
			collective.Broadcast(pe.World(), buf, 1)
			defer pe.Barrier()
			return testkit.SharedMemory()
		}
		if small, large := used(4<<20), used(max(testkit.Rounds(100<<20), 8<<20)); large > small+64<<10 { // reports may touch a page or two
			t.Fatalf("shared memory grew from %d to %d bytes", small, large)
		}
	})
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		world := pe.World()
		for _, src := range [][]float64{make([]float64, 2), make([]float64, 20000), pgas.Make[float64](pe, 20000).Local()} {
			dst := make([]float64, 2*len(src))
			testkit.NoAllocs(t, "a round of collectives", func() {
				collective.Reduce(world, collective.Sum, dst, src)
				collective.ExScan(world, collective.Max, dst, src)
				collective.Broadcast(world, src, 1)
				collective.Collect(world, dst[:0], src)
				collective.AllToAll(world, dst, src)
				collective.AllToAllStrided(world, dst, src, 2, 1, 1)
				collective.BroadcastValue(world, collective.ReduceValue(world, collective.Min, 1), 0)
			})
		}
	})
}

func TestBuffersMayStayOnTheStack(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		testkit.NoAllocs(t, "a round of collectives", func() {
			var dst, src [200]int
			collective.Broadcast(pe.World(), src[:], 1)
			collective.Collect(pe.World(), dst[:], src[:100])
			collective.AllToAll(pe.World(), dst[:], src[:])
		})
	})
}

func TestMisusePanicsBeforeWriting(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		world, buf := pe.World(), []int{1, 2, 3, 4, 5, 6}
		testkit.Panics(t, func() { collective.Broadcast(world, buf, 2) }, "Broadcast", "root 2", "team of 2")
		testkit.Panics(t, func() { collective.Reduce(world, collective.Sum, buf[:1], buf[1:]) }, "Reduce", "1 elements", "5")
		testkit.Panics(t, func() { collective.Scan(world, collective.Sum, buf[1:], buf[:5]) }, "Scan", "overlaps")
		testkit.Panics(t, func() { collective.Reduce(world, nil, buf, buf) }, "nil Op")
		testkit.Panics(t, func() { collective.Collect(world, buf, buf[:1]) }, "Collect", "overlaps")
		testkit.Panics(t, func() { collective.AllToAll(world, buf, buf) }, "overlaps")
		testkit.Panics(t, func() { collective.AllToAll(world, buf[:3], buf[3:]) }, "3 elements", "2 members")
		testkit.Panics(t, func() { collective.AllToAllV(world, nil, buf, []int{1}) }, "1 counts")
		testkit.Panics(t, func() { collective.AllToAllV(world, nil, buf, []int{4, 3}) }, "counts[1] is 3")
		testkit.Panics(t, func() { collective.AllToAllStrided(world, buf[:3], buf[3:], 3, 1, 1) }, "stride 3")
		testkit.Panics(t, func() { collective.BroadcastValue(world, &buf, 0) }, "pointer")
		testkit.Panics(t, func() { collective.Broadcast(nil, buf, 0) }, "nil")
		collective.Broadcast(world, buf, 0)
		testkit.Equal(t, "buffer", buf, []int{1, 2, 3, 4, 5, 6})
	})
}
