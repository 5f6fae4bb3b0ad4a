package collective_test

import (
	"slices"
	"testing"

	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

func TestWhichOperatorsAreRecognised(t *testing.T) {
	pgastest.Run(t, 1, func(t *testing.T, pe *pgas.PE) { recogniseOperators(t, (*team.Team)(pe.World())) })
}

func recogniseOperators(t *testing.T, core *team.Team) {
	type named uint8
	for want, op := range map[team.Operator]collective.Op[named]{
		team.Sum: collective.Sum[named], team.Prod: collective.Prod[named], team.Min: collective.Min[named], team.Max: collective.Max[named],
		team.And: collective.And[named], team.Or: collective.Or[named], team.Xor: collective.Xor[named],
		team.Unrecognised: func(dst, a, b []named) { collective.Prod(dst, a, b); dst[0]++ },
	} {
		testkit.Equal(t, "operator", team.NoteOf(core, op, nil, nil).Operator(), want)
	}
	testkit.Equal(t, "operator", team.NoteOf(core, collective.Prod[complex64], nil, nil).Operator(), team.Prod)
}

//go:noinline
func genericSum[T collective.Number]() collective.Op[T] { return collective.Sum[T] }

func TestOperatorsThatOnlySomeRecogniseAgree(t *testing.T) {
	for _, nodes := range []int{1, 2} {
		onNodes(t, 4, nodes, func(t *testing.T, pe *pgas.PE) {
			for _, op := range []collective.Op[int]{genericSum[int](), collective.Elementwise(func(a, b int) int { return a + b })} {
				if pe.Rank() != 2 {
					op = collective.Sum
				}
				for _, n := range []int{0, 1, 61, 62, 63, 50000} {
					every(t, pe.World(), n, op, pe.Rank()+1, 10)
				}
			}
		})
	}
}

func TestWhatMembersMayShare(t *testing.T) {
	for _, nodes := range []int{1, 2} {
		onNodes(t, 4, nodes, func(t *testing.T, pe *pgas.PE) {
			for _, n := range []int{4, 40000} {
				shareBuffers(t, pe, n)
			}
		})
	}
}

func shareBuffers(t *testing.T, pe *pgas.PE, n int) {
	world, me := pe.World(), pe.Rank()
	array, err := pgas.Alloc[int](pe, 4*n, pgas.PerNode())
	testkit.Must(t, err)
	table, own := array.Local(), slices.Repeat([]int{me + 1}, n)
	blocks := func(n int) (all []int) {
		for rank := range 4 {
			all = append(all, slices.Repeat([]int{rank + 1}, n)...)
		}
		return all
	}
	expect := func(what string, got, want []int) {
		t.Helper()
		testkit.Equal(t, what, slices.Equal(got, want), true)
		pe.Barrier()
	}

	expect("Collect into one table", collective.Collect(world, table, own), blocks(n))
	sum := make([]int, n)
	collective.Reduce(world, collective.Sum, sum, table[:n])
	expect("Reduce from one table", sum, slices.Repeat([]int{4}, n))
	collective.Scan(world, collective.Sum, table[me*n:], own)
	expect("Scan into parts", table[me*n:][:n], slices.Repeat([]int{(me + 1) * (me + 2) / 2}, n))
	collective.Broadcast(world, table[:n], 0)
	expect("Broadcast into one table", table[:n], slices.Repeat([]int{1}, n))
	expect("Collect into parts", collective.Collect(world, table[me*n:][:0], own[:n/4]), blocks(n/4))
	got, _ := collective.AllToAllV(world, table[me*n:][:0], own, slices.Repeat([]int{n / 4}, 4))
	expect("AllToAllV into parts", got, blocks(n/4))
	collective.AllToAllStrided(world, table[me:], own, 4, 1, n/4)
	for i := range sum {
		sum[i] = table[me+4*i]
	}
	expect("AllToAllStrided into columns", sum, blocks(n/4))
}
