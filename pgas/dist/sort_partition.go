package dist

import (
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

// This file chooses the splitters of a sample sort, by histogramming. In each round the
// members publish a random sample, and add up how many of their items precede each one.
// That gives the samples' exact places in the whole order. The next round samples only
// the gaps in which a cut is still missing.
//
// So the balance is checked and not left to chance, and a round's sample grows with the
// team, where one that guaranteed the balance at once would grow with its square.
// Ties are broken by rank and index, which makes all items distinct.

const (
	samplesPerMember = 8  // in one round, on average
	cutTolerance     = 16 // a cut may miss its place by the mean divided by this

	// A round finds most of the missing cuts. Only a comparison that is no order gets this far.
	mostRounds = 64
)

// cut is a place in the order, as the number of items before it.
type cut struct {
	all int // on all members
	own int // on the caller
}

// gap is the items between two cuts.
type gap struct{ from, to cut }

type sample[T any] struct {
	item  T
	index int // among its member's sorted items
}

// partition returns how many of the caller's sorted items go to each member.
func partition[T any](t *pgas.Team, own []T, cmp func(a, b T) int) (counts []int) {
	end := cut{collective.ReduceValue(t, collective.Sum, len(own)), len(own)}
	known := []cut{{}, end}
	chosen, gaps := chooseCuts(known, end.all, t.Size())
	random := rand.New(rand.NewPCG(uint64(t.Rank()), 0)) // seeded, so that every run gives the same parts
	for round := 0; len(gaps) > 0 && round < mostRounds; round++ {
		samples := drawSamples(random, own, gaps, samplesPerMember*t.Size())
		known = append(known, locate(t, own, samples, cmp)...)
		slices.SortStableFunc(known, func(a, b cut) int { return a.all - b.all })
		chosen, gaps = chooseCuts(known, end.all, t.Size())
	}

	start := 0
	for _, c := range append(chosen, end) {
		count := max(c.own-start, 0) // no item is lost, whatever cmp does
		counts, start = append(counts, count), start+count
	}
	return counts
}

// chooseCuts returns the known cuts that are nearest to the even ones, and the gaps
// around those even ones that have none near enough. All members choose alike.
func chooseCuts(known []cut, total, members int) (chosen []cut, gaps []gap) {
	tolerance := total / members / cutTolerance
	for rank := 1; rank < members; rank++ {
		even := total/members*rank + min(rank, total%members)
		above := sort.Search(len(known)-1, func(i int) bool { return known[i].all >= even })
		g := gap{known[max(above-1, 0)], known[above]}
		nearest, miss := g.to, g.to.all-even
		if even-g.from.all < miss {
			nearest, miss = g.from, even-g.from.all
		}
		chosen = append(chosen, nearest)
		if miss > tolerance && (gaps == nil || gaps[len(gaps)-1].from.all != g.from.all) {
			gaps = append(gaps, g)
		}
	}
	return chosen, gaps
}

// drawSamples returns the caller's part of a sample of the items in the gaps. Each item is
// as likely as any other, so members contribute by their counts.
func drawSamples[T any](random *rand.Rand, own []T, gaps []gap, size int) (samples []sample[T]) {
	candidates := 0
	for _, g := range gaps {
		candidates += g.to.all - g.from.all
	}
	stride := (candidates + size - 1) / size
	for _, g := range gaps {
		for i := g.from.own + random.IntN(stride); i < g.to.own && len(samples) < 2*size; i += stride {
			samples = append(samples, sample[T]{own[i], i})
		}
	}
	return samples
}

// locate returns the cuts before the samples of all members.
func locate[T any](t *pgas.Team, own []T, samples []sample[T], cmp func(a, b T) int) []cut {
	var before []int
	for rank, theirs := range collective.CollectValue(t, samples) {
		for _, s := range theirs {
			n := s.index
			if rank != t.Rank() {
				n = sort.Search(len(own), func(i int) bool {
					order := cmp(own[i], s.item)
					return order > 0 || order == 0 && t.Rank() > rank
				})
			}
			before = append(before, n)
		}
	}
	sums, cuts := make([]int, len(before)), make([]cut, len(before))
	collective.Reduce(t, collective.Sum, sums, before)
	for i := range cuts {
		cuts[i] = cut{sums[i], before[i]}
	}
	return cuts
}
