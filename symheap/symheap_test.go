package symheap_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/symheap"
	"github.com/goshmem/goshmem/wait"
)

func roundTrip[T any](t *testing.T, pe *pgas.PE, valueOf func(rank int) T) {
	t.Helper()
	previous, next := testkit.Neighbours(pe)
	a := pgas.Make[T](pe, 3)
	a.On(next).At(1).Put(valueOf(pe.Rank()))
	pe.Barrier()
	var zero T
	testkit.Equal(t, "own copy", a.Local(), []T{zero, valueOf(previous), zero})
	testkit.Equal(t, "Get", a.At(1).On(next).Get(), valueOf(pe.Rank()))
}

func TestVarOfEverySize(t *testing.T) {
	type pair struct{ a, b int32 }
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		roundTrip(t, pe, func(r int) bool { return r%2 == 0 })
		roundTrip(t, pe, func(r int) int16 { return int16(-r - 1) })
		roundTrip(t, pe, func(r int) [3]byte { return [3]byte{1, 2, byte(r)} })
		roundTrip(t, pe, func(r int) float32 { return float32(r) + 0.5 })
		roundTrip(t, pe, func(r int) pair { return pair{int32(r), -1} })
		roundTrip(t, pe, func(r int) complex128 { return complex(1, float64(r)) })
		roundTrip(t, pe, func(int) struct{} { return struct{}{} })
	})
}

func TestPutAndGet(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		previous, next := testkit.Neighbours(pe)
		a := pgas.Make[int](pe, 6)
		src := []int{pe.Rank(), 7}
		a.On(next).Slice(1, 4).Put(src)
		src[1] = 8 // the source is free again
		a.Slice(4, 6).On(next).PutNBI(src)
		a.On(next).Put(nil)
		a.Slice(6, 6).Get(nil)
		pe.Barrier()
		testkit.Equal(t, "own copy", a.Local(), []int{0, previous, 7, 0, previous, 8})

		got := make([]int, 3)
		a.On(next).GetNBI(got)
		pe.QuietOn(next)
		near := testkit.NextOnNode(pe)
		direct, ok := a.On(near).Slice(0, 3).Direct()
		testkit.Equal(t, "GetNBI and Direct", [][]int{got, direct}, [][]int{{0, pe.Rank(), 7}, {0, (near + pe.Size() - 1) % pe.Size(), 7}})
		testkit.Equal(t, "reachable, with no spare capacity", ok && cap(direct) == 3 && cap(a.Slice(1, 2).Local()) == 1, true)
		pe.Barrier()

		a.Slice(1, 6).Put(a.Local()[:5]) // to one's own copy: at once, and overlap is fine
		testkit.Equal(t, "shifted", a.Local(), []int{0, 0, previous, 7, 0, previous})
	})
}

func TestStridedAgainstFormula(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		random := rand.New(rand.NewPCG(1, 2))
		_, next := testkit.Neighbours(pe)
		remote := pgas.Make[int](pe, 64).On(next)
		src := random.Perm(64)
		for range 300 {
			s := pgas.Stride{Block: random.IntN(4), Count: random.IntN(8)}
			block := max(s.Block, 1)
			s.Dst, s.Src = random.IntN(2)*(block+random.IntN(4)), random.IntN(2)*(block+random.IntN(4))
			want, got := slices.Repeat([]int{-1}, 64), slices.Repeat([]int{-1}, 64)
			remote.Put(want)
			for i := range s.Count * block {
				want[i/block*max(s.Dst, block)+i%block] = src[i/block*max(s.Src, block)+i%block]
			}
			pe.Fence()
			remote.PutStrided(src, s)
			pe.Quiet()
			testkit.Equal(t, "PutStrided", testkit.Elements(remote), want)
			remote.Put(src)
			pe.Quiet()
			remote.GetStrided(got, s)
			testkit.Equal(t, "GetStrided", got, want)
		}
	}, 1, 3)
}

func TestSignalProvesPayload(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		_, next := testkit.Neighbours(pe)
		data, signal := pgas.Make[int](pe, 512), pgas.New[uint64](pe)
		for round := 1; round <= testkit.Rounds(500); round++ {
			payload := slices.Repeat([]int{round}, data.Len())
			if round%2 == 0 {
				data.On(next).PutSignal(payload, signal, uint64(round))
			} else {
				data.On(next).PutSignalAdd(payload, signal.On(next), 1)
			}
			wait.Until(signal, wait.EQ, uint64(round))
			testkit.Equal(t, "last element", data.Local()[data.Len()-1], round)
			pe.Barrier()
		}
		data.On(next).PutSignal(nil, signal, 0)
		wait.Until(signal, wait.EQ, 0)
	})
}

func TestGetReadsAnewAndWhole(t *testing.T) {
	type pair struct{ a, b int32 }
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("Get did not read anew")()
		v, last := pgas.New[pair](pe).On(0), int32(testkit.Rounds(2_000_000))
		for i := int32(1); pe.Rank() == 1 && i <= last; i++ {
			if i == last {
				pe.Fence()
			}
			v.Put(pair{i, i})
		}
		for got := v.Get(); got.a != last; got = v.Get() { // PE 0 makes no other call meanwhile
			if got.a != got.b {
				t.Fatalf("torn value %v", got)
			}
		}
	}, 2)
}

type record struct {
	flag  bool
	count int64
	name  [4]byte
	next  pgas.Ref[record]
}

func TestFieldsAndRefs(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		_, next := testkit.Neighbours(pe)
		records, head := pgas.Make[record](pe, 2), pgas.New[pgas.Ref[record]](pe)
		remote := records.At(1).On(next)
		atomics.Add(symheap.Field(remote, func(r *record) *int64 { return &r.count }), int64(next+1))
		symheap.FieldSlice(remote, func(r *record) []byte { return r.name[1:] }).Put([]byte("abc"))
		records.At(1).Local().next = atomics.Swap(head.On(0), records.At(1).Ref()) // a list through all PEs
		pe.Barrier()

		sum := 0
		for ref := head.On(0).Get(); ref != 0; ref = pgas.Deref(pe, ref).Get().next {
			r := pgas.Deref(pe, ref).Get()
			testkit.Equal(t, "record", r, record{false, r.count, [4]byte{0, 'a', 'b', 'c'}, r.next})
			sum += int(r.count)
		}
		testkit.Equal(t, "sum over the list", sum, pe.Size()*(pe.Size()+1)/2)
	})
}

func TestMisusePanicsBeforeWriting(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		a, signal, r := pgas.Make[int](pe, 4), pgas.New[uint64](pe), pgas.New[record](pe)
		freed, freedSignal := pgas.Make[int](pe, 4), pgas.New[uint64](pe)
		element, ref := freed.At(0), freed.At(0).Ref()
		pgas.Free(pe, freed)
		pgas.Free(pe, freedSignal)
		previous, next := testkit.Neighbours(pe)
		ones := []int{1, 1, 1, 1, 1}
		var outside int

		testkit.Panics(t, func() { a.At(4) }, "symheap: At(4)", "array of 4")
		testkit.Panics(t, func() { a.At(-1) }, "At(-1)")
		testkit.Panics(t, func() { a.Slice(3, 2) }, "Slice(3, 2)")
		testkit.Panics(t, func() { a.Slice(0, 2).Slice(0, 3) }, "Slice(0, 3)", "array of 2")
		testkit.Panics(t, func() { a.On(3) }, "On(3)", "job of 3")
		testkit.Panics(t, func() { signal.On(-1) }, "On(-1)")
		testkit.Panics(t, func() { a.On(next).Local() }, "Local", "aimed at PE")
		testkit.Panics(t, func() { signal.On(next).Local() }, "Local", "aimed at PE")
		testkit.Panics(t, func() { a.Put(ones) }, "Put", "5", "4")
		testkit.Panics(t, func() { a.Get(ones) }, "Get", "5", "4")
		testkit.Panics(t, func() { a.PutSignal(ones, signal, 1) }, "PutSignal", "5")
		testkit.Panics(t, func() { a.On(next).PutSignal(ones[:1], signal.On(previous), 1) }, "PutSignal", "signal is aimed at PE")
		testkit.Panics(t, func() { a.PutSignalAdd(ones[:1], freedSignal, 1) }, "PutSignalAdd", "freed")
		for _, s := range []pgas.Stride{{Count: -1}, {Block: -1}, {Dst: 1, Block: 2, Count: 1}, {Src: -1}, {Dst: 2, Count: 3}, {Src: 5, Count: 2}, {Dst: math.MaxInt/2 + 1, Count: 3}} {
			testkit.Panics(t, func() { a.PutStrided(ones, s) }, "PutStrided", "Count:")
		}
		testkit.Panics(t, func() { a.GetStrided(ones, pgas.Stride{Count: 5}) }, "GetStrided")
		testkit.Panics(t, func() { freed.Put(nil) }, "Put", "freed Array[int] of 4")
		testkit.Panics(t, func() { freed.Local() }, "freed")
		testkit.Panics(t, func() { element.Get() }, "Get", "freed")
		testkit.Panics(t, func() { element.On(next).Put(1) }, "Put", "freed")
		testkit.Panics(t, func() { pgas.Deref(pe, ref) }, "Deref", "freed")
		testkit.Panics(t, func() { pgas.Deref[int](pe, 0) }, "nil Ref")
		testkit.Panics(t, func() { pgas.Deref(pe, pgas.Ref[record](signal.Ref())) }, "Deref")
		testkit.Panics(t, func() { pgas.Deref(pe, pgas.Ref[*int](signal.Ref())) }, "pointer")
		testkit.Panics(t, func() { pgas.Var[int]{}.Get() }, "Get", "zero handle")
		testkit.Panics(t, func() { pgas.Var[int]{}.On(0) }, "On", "zero handle")
		testkit.Panics(t, func() { pgas.Array[int]{}.At(0) }, "At(0)", "zero handle")
		testkit.Panics(t, func() { symheap.Field(r, func(*record) *int { return &outside }) }, "Field", "outside")
		testkit.Panics(t, func() { symheap.FieldSlice(r, func(*record) []int { return ones }) }, "FieldSlice", "outside")

		pe.Barrier()
		testkit.Equal(t, "array", a.Local(), make([]int, 4))
		testkit.Equal(t, "signal", signal.Get(), 0)
		pgas.Make[int](pe, 4) // takes the freed one's place
		testkit.Panics(t, func() { pgas.Deref(pe, ref) }, "Deref", "freed")
	}, 3)
}

func TestHotCallsAllocateNothing(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		_, next := testkit.Neighbours(pe)
		a, signal, lock, r := pgas.Make[int](pe, 8), pgas.New[uint64](pe), pgas.NewLock(pe), pgas.New[record](pe)
		round := uint64(0)
		testkit.NoAllocs(t, "a round of hot calls", func() {
			var local [4]int
			round++
			remote := a.On(next)
			remote.At(0).Put(remote.At(1).Get())
			remote.Put(local[:])
			remote.GetStrided(local[:], pgas.Stride{Src: 2, Count: 4})
			remote.Slice(4, 8).PutSignal(local[:], signal, round)
			wait.Until(signal, wait.GE, round)
			wait.NewSet(a, wait.GE, 0).Any()
			atomics.FetchMax(remote.At(2), atomics.FetchAdd(remote.At(3), 1))
			atomics.Add(symheap.Field(pgas.Deref(pe, r.Ref()), func(r *record) *int64 { return &r.count }), 1)
			lock.Lock()
			pe.Fence()
			lock.Unlock()
			pe.Quiet()
			pe.Barrier()
		})
	}, 1, 2)
}
