package dist_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
)

// checkSort compares SortFunc with a stable sort of all members' items.
func checkSort[T any](t *testing.T, team *pgas.Team, what string, items []T, compare func(a, b T) int) {
	t.Helper()
	before := slices.Clone(items)
	part := dist.SortFunc(team, items, compare)
	testkit.Equal(t, what+": the input afterwards", items, before)
	want := slices.Concat(collective.CollectValue(team, items)...)
	slices.SortStableFunc(want, compare)
	testkit.Equal(t, what, slices.Concat(collective.CollectValue(team, part)...), want)
	if mean := len(want) / team.Size(); len(part) > mean+mean/8+1 {
		t.Fatalf("%s: a part of %d, where the mean is %d", what, len(part), mean)
	}
}

type keyed struct{ key, rank, index int }

func byKey(a, b keyed) int { return cmp.Compare(a.key, b.key) }

func TestSortFuncIsStableAndBalanced(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		me, random := pe.Rank(), rand.New(rand.NewPCG(1, uint64(pe.Rank())))
		onlyLast := (me + 1) / pe.Size()
		keys := map[string]func(i int) int{
			"random":     func(int) int { return random.Int() },
			"equal":      func(int) int { return 7 },
			"few":        func(int) int { return random.IntN(3) },
			"ascending":  func(i int) int { return me<<20 + i },
			"descending": func(i int) int { return -me<<20 - i },
		}
		for _, name := range []string{"random", "equal", "few", "ascending", "descending"} {
			for shape, count := range []int{0, onlyLast, 1, 3 * onlyLast, 2000 * onlyLast, 500, me * me * 30, random.IntN(40)} {
				items := make([]keyed, count)
				for i := range items {
					items[i] = keyed{keys[name](i), me, i}
				}
				checkSort(t, pe.World(), fmt.Sprint(name, " keys in shape ", shape), items, byKey)
			}
		}
	})
}

func TestSortFuncTakesAnyValue(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		random := rand.New(rand.NewPCG(2, uint64(pe.Rank())))
		rows := make([][]string, 1500*pe.Rank()+1) // enough for several rounds
		for i := range rows {
			rows[i] = []string{fmt.Sprint(random.IntN(100)), strings.Repeat("x", random.IntN(400))}
		}
		rows[0][1] = strings.Repeat("longer than a round", 20_000)
		checkSort(t, pe.World(), "rows", rows, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
		checkSort(t, pe.World(), "items of no size", make([]struct{}, 9*pe.Rank()), func(_, _ struct{}) int { return 0 })

		reversed, err := pe.World().Split(pe.Rank()%2, -pe.Rank())
		testkit.Must(t, err)
		checkSort(t, reversed, "in a team", []keyed{{1, pe.Rank(), 0}, {0, pe.Rank(), 1}}, byKey)

		testkit.Panics(t, func() { dist.SortFunc(pe.World(), []int{1}, nil) }, "nil comparison")
		testkit.Panics(t, func() { dist.SortFunc(pe.World(), nil, func(_, _ *int) int { return 0 }) }, "cannot be sent")
	}, 1, 3)
}

func TestSortFuncLosesNothingToAComparisonThatIsNoOrder(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		random, items := rand.New(rand.NewPCG(3, uint64(pe.Rank()))), make([]int, 300)
		for i := range items {
			items[i] = pe.Rank()*len(items) + i
		}
		for _, compare := range []func(a, b int) int{func(_, _ int) int { return random.IntN(3) - 1 }, func(_, _ int) int { return 1 }} {
			all := collective.Collect(pe.World(), nil, dist.SortFunc(pe.World(), items, compare))
			slices.Sort(all)
			testkit.Equal(t, "the items", all, collective.Collect(pe.World(), nil, items))
		}
	}, 3)
}

// allocatedBy counts all that f allocates, so it holds however late the collector runs.
func allocatedBy(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestSortFuncTakesBoundedMemory(t *testing.T) {
	testkit.Modeless(t)
	sizes := []int{90_000}
	if testkit.Long {
		sizes = append(sizes, 900_000)
	}
	testkit.OnNodes(t, 3, 1, func(t *testing.T, pe *pgas.PE) {
		random := rand.New(rand.NewPCG(4, uint64(pe.Rank())))
		for _, mean := range sizes {
			for _, count := range []int{mean, pe.Rank() * mean, pe.Rank() / 2 * 3 * mean} {
				numbers, words := make([]int, count), make([]string, count)
				for i := range count {
					numbers[i] = random.Int()
					words[i] = fmt.Sprintf("%032d", numbers[i])
				}
				larger := float64(max(count, mean))
				flat := float64(allocatedBy(func() { dist.SortFunc(pe.World(), numbers, cmp.Compare) })) / (8 * larger)
				encoded := float64(allocatedBy(func() { dist.SortFunc(pe.World(), words, cmp.Compare) })) / (48 * larger)
				t.Logf("%d items at a mean of %d: %.2f times for integers, %.2f for strings", count, mean, flat, encoded)
				testkit.Equal(t, "that is at most 4", max(flat, encoded) <= 4, true)
			}
		}
	})
}
