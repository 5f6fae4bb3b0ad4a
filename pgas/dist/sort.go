package dist

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/internal/codec"
)

const sortCall = "dist: SortFunc"

var sortKind = team.NewKind("dist.SortFunc")

// SortFunc is a collective call that sorts the items of all members, and returns the
// caller's part: the parts in rank order are sorted by cmp, which is as in slices.SortFunc,
// and must be the same order on all members. The sort is stable: equal items stay in the
// order of their ranks, and then of their indices.
//
// T may be any value. Members may pass any number of items, and each gets the mean to within
// an eighth and one item, even if all are equal. The result is a new slice, and items is
// left as it was, though the two may share what their strings, slices and maps refer to.
func SortFunc[T any](t *pgas.Team, items []T, cmp func(a, b T) int) []T {
	core, c := (*team.Team)(t).Check(sortCall), codec.For[T](sortCall)
	if cmp == nil {
		panic(sortCall + ": nil comparison")
	}
	core.Begin(sortKind, nil, team.Args{A: int(c.Layout())}, 0)
	core.Detail(c)
	core.Step()
	core.End()

	own := append(make([]T, 0, len(items)), items...)
	m := merger[T]{cmp, make([]T, 0, len(own)/2)}
	m.sort(own)
	if t.Size() == 1 {
		return own
	}
	counts := partition(t, own, cmp)
	var part []T
	if c.Flat() && mem.Size[T]() > 0 {
		part, counts = collective.AllToAllV(t, nil, own, counts)
	} else {
		part, counts = allToAllEncoded(t, c, own, counts)
	}
	m.scratch = own
	m.mergeRuns(part, counts)
	return part
}

// exchangeBytes is how much a member encodes at a time, for all others together.
const exchangeBytes = 256 << 10

// allToAllEncoded is AllToAllV for any value. It goes in rounds, so that the encodings
// of all items never exist at once.
func allToAllEncoded[T any](t *pgas.Team, c codec.Codec[T], items []T, counts []int) (all []T, received []int) {
	received = make([]int, t.Size())
	collective.AllToAll(t, received, counts)
	total := 0
	for _, n := range received {
		total += n
	}
	all = make([]T, total)
	unsent, unfilled := blocksOf(items, counts), blocksOf(all, received)
	copy(unfilled[t.Rank()], unsent[t.Rank()])
	unsent[t.Rank()] = nil

	var out, in []byte
	sizes, blockSize := make([]int, t.Size()), max(exchangeBytes/t.Size(), 1)
	for left := 1; left > 0; left = collective.ReduceValue(t, collective.Max, left) {
		out, left = out[:0], 0
		for to, block := range unsent {
			start := len(out)
			for ; len(block) > 0 && len(out)-start < blockSize; block = block[1:] {
				var err error
				if out, err = c.Append(out, &block[0]); err != nil {
					panic(fmt.Sprintf("%s: cannot send this %v: %v", sortCall, c, err))
				}
			}
			unsent[to], sizes[to], left = block, len(out)-start, left+len(block)
		}
		var sizesIn []int
		in, sizesIn = collective.AllToAllV(t, in[:0], out, sizes)
		for from, data := range blocksOf(in, sizesIn) {
			for ; len(data) > 0; unfilled[from] = unfilled[from][1:] {
				data = c.MustDecode(sortCall, data, &unfilled[from][0])
			}
		}
	}
	return all, received
}

// blocksOf cuts s into consecutive blocks of the given lengths.
func blocksOf[T any](s []T, lengths []int) [][]T {
	blocks := make([][]T, len(lengths))
	for i, n := range lengths {
		blocks[i], s = s[:n], s[n:]
	}
	return blocks
}
