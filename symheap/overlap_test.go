package symheap_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

func TestOverlappingTransfersMoveTheOldValues(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		const length = 100
		next := testkit.NextOnNode(pe)
		a, signal := pgas.Make[int](pe, length).On(next), pgas.New[uint64](pe)
		memory, _ := a.Direct()
		random := rand.New(rand.NewPCG(1, 2))
		for range 2000 {
			block, to, from := 1+random.IntN(4), random.IntN(20), random.IntN(20)
			strided := pgas.Stride{Dst: block + random.IntN(5), Src: block + random.IntN(5), Block: block, Count: random.IntN(10)}
			n := 1 + random.IntN(length-20)
			whole := pgas.Stride{Block: n, Count: 1}
			check := func(call string, s pgas.Stride, transfer func()) {
				for i := range memory {
					memory[i] = i
				}
				want := slices.Clone(memory)
				for b := range s.Count {
					copy(want[to+b*s.Dst:][:s.Block], memory[from+b*s.Src:])
				}
				transfer()
				pe.Quiet()
				if !slices.Equal(memory, want) {
					t.Fatalf("%s from %d to %d with %+v gave\n%v, want\n%v", call, from, to, s, memory, want)
				}
			}
			dst, src := a.Slice(to, length), a.Slice(from, length)
			check("PutStrided", strided, func() { dst.PutStrided(memory[from:], strided) })
			check("GetStrided", strided, func() { src.GetStrided(memory[to:], strided) })
			check("Put", whole, func() { dst.Put(memory[from:][:n]) })
			check("PutNBI", whole, func() { dst.PutNBI(memory[from:][:n]) })
			check("PutSignal", whole, func() { dst.PutSignal(memory[from:][:n], signal, 1) })
			check("Get", whole, func() { src.Get(memory[to:][:n]) })
			check("GetNBI", whole, func() { src.GetNBI(memory[to:][:n]) })
		}
	}, 1, 2)
}
