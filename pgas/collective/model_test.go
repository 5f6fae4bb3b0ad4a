package collective_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

// affine is x ↦ scale·x + shift. Composing them is associative and does not
// commute, and their size divides no power of two.
type affine struct{ scale, shift, count uint32 }

func compose(a, b affine) affine {
	return affine{a.scale * b.scale, a.shift*b.scale + b.shift, a.count + b.count}
}

// step is one collective. Any member can compute what all members pass to it.
type step struct {
	t       *testing.T
	team    *pgas.Team
	seed    uint64
	length  int
	own     *rand.Rand
	buffers [2][]affine // symmetric
}

func (s step) input(rank, n int) []affine {
	random, values := rand.NewPCG(s.seed, uint64(rank)), make([]affine, n)
	for i := range values {
		bits := random.Uint64()
		values[i] = affine{uint32(bits) | 1, uint32(bits >> 32), 1}
	}
	return values
}

func (s step) count(from, to int) int {
	random := rand.New(rand.NewPCG(s.seed, uint64(100*from+to)))
	return min(random.IntN(3), 1) * random.IntN(s.length+1)
}

// place copies values to symmetric or private memory, as this PE pleases.
func (s step) place(which int, values []affine) []affine {
	if s.own.IntN(2) == 0 {
		return values
	}
	return append(s.buffers[which][s.own.IntN(5):][:0], values...)[:len(values):len(values)]
}

func (s step) blank(n int) []affine { return s.place(1, s.input(-1, n)) }

func (s step) expect(what string, got, want []affine) {
	if !slices.Equal(got, want) {
		s.t.Fatalf("%s of length %d, seed %d: wrong on rank %d of %d", what, s.length, s.seed, s.team.Rank(), s.team.Size())
	}
}

func (s step) combine(kind int) {
	src := s.place(0, s.input(s.team.Rank(), s.length))
	dst := src
	if s.own.IntN(2) == 0 {
		dst = s.blank(s.length)
	}
	[]func(*pgas.Team, collective.Op[affine], []affine, []affine){
		collective.Reduce[affine], collective.Scan[affine], collective.ExScan[affine],
	}[kind](s.team, collective.Elementwise(compose), dst, src)
	got := slices.Clone(dst)
	clear(src) // nobody may still be reading it
	want := make([]affine, s.length)
	for rank := range []int{s.team.Size(), s.team.Rank() + 1, s.team.Rank()}[kind] {
		for i, x := range s.input(rank, s.length) {
			if rank > 0 {
				x = compose(want[i], x)
			}
			want[i] = x
		}
	}
	s.expect(fmt.Sprint("reduction ", kind), got, want)
}

// sumIntegers has a built-in operator, whose operands a node may combine in any order.
func (s step) sumIntegers() {
	src := s.place(0, s.input(s.team.Rank(), s.length))
	dst := src
	if s.own.IntN(2) == 0 {
		dst = s.blank(s.length)
	}
	collective.Reduce(s.team, collective.Sum, mem.Slice[uint32](mem.Bytes(dst)), mem.Slice[uint32](mem.Bytes(src)))
	got := slices.Clone(dst)
	clear(src)
	want := make([]affine, s.length)
	for rank := range s.team.Size() {
		for i, x := range s.input(rank, s.length) {
			want[i] = affine{want[i].scale + x.scale, want[i].shift + x.shift, want[i].count + x.count}
		}
	}
	s.expect("a sum of integers", got, want)
}

func (s step) broadcast() {
	root := int(s.seed % uint64(s.team.Size()))
	buf := s.place(0, s.input(s.team.Rank(), s.length))
	collective.Broadcast(s.team, buf, root)
	s.expect("Broadcast", buf, s.input(root, s.length))
	clear(buf)
}

func (s step) collect() {
	var want []affine
	for rank := range s.team.Size() {
		want = append(want, s.input(rank, s.count(rank, 0))...)
	}
	src := s.place(0, s.input(s.team.Rank(), s.count(s.team.Rank(), 0)))
	got := collective.Collect(s.team, s.blank(s.own.IntN(2)*len(want)), src)
	clear(src)
	s.expect("Collect", got, want)
}

func (s step) allToAll() {
	me, n := s.team.Rank(), s.team.Size()*s.length
	src, dst := s.place(0, s.input(me, n)), s.blank(n)
	collective.AllToAll(s.team, dst, src)
	clear(src)
	for rank := range s.team.Size() {
		s.expect("AllToAll", dst[rank*s.length:][:s.length], s.input(rank, (me+1)*s.length)[me*s.length:])
	}
}

func (s step) allToAllV() {
	me := s.team.Rank()
	before := func(from, to int) (n int) {
		for rank := range to {
			n += s.count(from, rank)
		}
		return n
	}
	var want []affine
	var counts, wantCounts []int
	for rank := range s.team.Size() {
		counts, wantCounts = append(counts, s.count(me, rank)), append(wantCounts, s.count(rank, me))
		want = append(want, s.input(rank, before(rank, me+1))[before(rank, me):]...)
	}
	src := s.place(0, s.input(me, before(me, s.team.Size())))
	got, gotCounts := collective.AllToAllV(s.team, s.blank(s.own.IntN(2)*len(want)), src, counts)
	clear(src)
	s.expect("AllToAllV", got, want)
	testkit.Equal(s.t, "counts", gotCounts, wantCounts)
}

func (s step) allToAllStrided() {
	me, count := s.team.Rank(), s.length/3
	n, dstStride, srcStride := s.team.Size()*count, 1+s.own.IntN(3), 1+int(s.seed%3)
	dst := s.blank(n * dstStride)
	want := slices.Clone(dst)
	collective.AllToAllStrided(s.team, dst, s.place(0, s.input(me, n*srcStride)), dstStride, srcStride, count)
	for rank := range s.team.Size() {
		theirs := s.input(rank, n*srcStride)
		for j := range count {
			want[(rank*count+j)*dstStride] = theirs[(me*count+j)*srcStride]
		}
	}
	s.expect("AllToAllStrided", dst, want)
}

func randomSequence(t *testing.T, pe *pgas.PE, steps, longest int) {
	shared, own := rand.New(rand.NewPCG(1, 2)), rand.New(rand.NewPCG(3, uint64(pe.Rank())))
	teams := slices.Repeat([]*pgas.Team{pe.World()}, 1+pe.Size()/3) // only it keeps the job's placement
	for size := 1; size <= pe.Size(); size++ {
		place := shared.Perm(pe.Size())[pe.Rank()]
		team, err := pe.World().Split(min(size-1-place, 0), place)
		testkit.Must(t, err)
		teams = append(teams, team)
	}
	room := longest*pe.Size() + 8
	buffers := [2][]affine{pgas.Make[affine](pe, room).Local(), pgas.Make[affine](pe, room).Local()}
	for range steps {
		s := step{t, teams[shared.IntN(len(teams))], shared.Uint64(), shared.IntN([]int{3, 50, longest}[shared.IntN(3)]), own, buffers}
		kind := shared.IntN(10)
		if own.IntN(30) == 0 {
			time.Sleep(time.Duration(own.IntN(500)) * time.Microsecond)
		}
		switch {
		case s.team == nil:
		case kind < 3:
			s.combine(kind)
		default:
			[]func(){s.broadcast, s.collect, s.allToAll, s.allToAllV, s.allToAllStrided, s.team.Barrier, s.sumIntegers}[kind-3]()
		}
	}
}

func TestRandomSequencesAgainstModel(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		collective.SetSlotSize(1024)
		randomSequence(t, pe, testkit.Rounds(3000), 1000)
	}, 2, 9)
	t.Run("large teams, which stage short symmetric buffers", func(t *testing.T) {
		pgastest.Run(t, 20, func(t *testing.T, pe *pgas.PE) { randomSequence(t, pe, testkit.Rounds(400), 2000) })
	})
	t.Run("full staging size", func(t *testing.T) {
		pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) { randomSequence(t, pe, testkit.Rounds(300), 40000) })
	})
}
