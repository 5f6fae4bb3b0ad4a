package pario_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pario"
)

// shape is a Layout, and a test of its own for which elements that picks.
type shape struct {
	layout pario.Layout
	picks  func(i int) bool
}

// disjointShapes returns shapes for n members that share no element, and may leave holes.
func disjointShapes(random *rand.Rand, n int) (shapes []shape) {
	bounds := func(size int) []int {
		cuts := make([]int, 2*n)
		for i := range cuts {
			cuts[i] = random.IntN(size + 1)
		}
		slices.Sort(cuts)
		for i := 1; i < 2*n-1; i += 2 {
			cuts[i] += random.IntN(2) * (cuts[i+1] - cuts[i]) // often no hole
		}
		return cuts
	}
	if random.IntN(2) == 0 {
		stride, start := n+random.IntN(60), random.IntN(20)
		for rank, cuts := 0, bounds(stride-n); rank < n; rank++ {
			from, block := start+cuts[2*rank]+rank, cuts[2*rank+1]-cuts[2*rank]+1
			shapes = append(shapes, shape{pario.Strided(from, block, stride), func(i int) bool { return i >= from && (i-from)%stride < block }})
		}
		return shapes
	}
	dims := make([]int, 1+random.IntN(3))
	for d := range dims {
		dims[d] = 1 + random.IntN(9)
	}
	split := random.IntN(len(dims))
	for rank, cuts := 0, bounds(dims[split]); rank < n; rank++ {
		start, count := make([]int, len(dims)), slices.Clone(dims)
		for d := range dims {
			if d == split {
				start[d], count[d] = cuts[2*rank], cuts[2*rank+1]-cuts[2*rank]
			} else if random.IntN(2) == 0 {
				start[d] = random.IntN(dims[d])
				count[d] = 1 + random.IntN(dims[d]-start[d])
			}
		}
		s := shape{pario.Block(dims, start, count), func(i int) bool {
			for d := len(dims) - 1; d >= 0; d, i = d-1, i/dims[d] {
				if at := i%dims[d] - start[d]; at < 0 || at >= count[d] {
					return false
				}
			}
			return true
		}}
		shapes = append(shapes, s)
	}
	return shapes
}

func (s shape) indices(limit int) (picked []int) {
	for i := range limit {
		if s.picks(i) {
			picked = append(picked, i)
		}
	}
	return picked
}

func TestRandomViewsAgainstModel(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		const elements = 3000
		random, name := rand.New(rand.NewPCG(1, 2)), testkit.SharedDir(t, pe)+"/file"
		file, err := pario.Create[uint32](pe.World(), name)
		testkit.Must(t, err)
		var model []byte
		for round := range testkit.Rounds(200) {
			displacement, together, blocking := random.IntN(11), random.IntN(4) > 0, random.IntN(2) == 0
			file.SetCycleSize(20 + random.IntN(1<<random.IntN(15)))
			var access pario.Access[uint32]
			var data, picked []uint32
			for rank, view := range disjointShapes(random, pe.Size()) {
				inFile, memory := view.indices(elements), disjointShapes(random, 1)[0]
				if random.IntN(2) == 0 {
					memory = shape{picks: func(int) bool { return true }}
				}
				first := random.IntN(len(inFile)/2 + 1)
				buf := make([]uint32, random.IntN(len(inFile)-first+1))
				only := slices.Clone(buf)
				for i := range buf {
					buf[i] = random.Uint32() | 1
				}
				for i, from := range memory.indices(len(buf)) {
					at := displacement + 4*inFile[first+i]
					model = append(model, make([]byte, max(at+4-len(model), 0))...)
					binary.LittleEndian.PutUint32(model[at:], buf[from])
					only[from] = buf[from]
				}
				if rank == pe.Rank() {
					file.SetView(int64(displacement), view.layout)
					access, data, picked = file.At(int64(first)).Memory(memory.layout), buf, only
				}
			}
			if together {
				access = access.Together()
			}
			write, read := access.Write, access.Read
			if !blocking {
				write = func(buf []uint32) (int, error) { return access.StartWrite(buf).Wait() }
				read = func(buf []uint32) (int, error) { return access.StartRead(buf).Wait() }
			}

			written, err := write(data)
			testkit.Must(t, err)
			pe.Barrier()
			if onDisk, err := os.ReadFile(name); err != nil || !bytes.Equal(onDisk, model) {
				t.Fatalf("round %d: the file differs from the model (%v)", round, err)
			}
			back := make([]uint32, len(data))
			n, err := read(back)
			testkit.Must(t, err)
			testkit.Equal(t, "what was read", back, picked)
			count := len(slices.DeleteFunc(back, func(x uint32) bool { return x == 0 }))
			testkit.Equal(t, "counts", [2]int{written, n}, [2]int{count, count})
			pe.Barrier()
		}
		testkit.Must(t, file.Close())
	}, 1, 2, 3, 5)
}
