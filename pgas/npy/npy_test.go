package npy_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/internal/tiling"
	"github.com/goshmem/goshmem/pgas/npy"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

func allCells[T any](g *dist.Grid[T]) []T {
	shape := g.Shape()
	cells := make([]T, tiling.Cells(shape))
	g.Get(cells, make([]int, len(shape)), shape)
	return cells
}

func counting(n int) []int32 {
	cells := make([]int32, n)
	for i := range cells {
		cells[i] = int32(i + 1)
	}
	return cells
}

// countingFile returns a file whose cells count from 1 in row-major order, however it stores them.
func countingFile(shape []int, fortran, bigEndian bool) []byte {
	order, mark, flag := binary.ByteOrder(binary.LittleEndian), "<", "False"
	if bigEndian {
		order, mark = binary.BigEndian, ">"
	}
	if fortran {
		flag = "True"
	}
	elements, strides := make([]byte, 4*tiling.Cells(shape)), tiling.Strides(shape)
	for i := range len(elements) / 4 {
		cell := i
		if fortran {
			cell = 0
			for d, rest := 0, i; d < len(shape); d++ {
				cell, rest = cell+rest%shape[d]*strides[d], rest/shape[d]
			}
		}
		order.PutUint32(elements[4*i:], uint32(cell+1))
	}
	tuple := strings.NewReplacer("[", "(", " ", ", ", "]", ",)").Replace(fmt.Sprint(shape))
	return npy.FileWith(fmt.Sprintf("{'descr': '%si4', 'fortran_order': %s, 'shape': %s}\n", mark, flag, tuple), elements)
}

// write has PE 0 make a file, for all to see.
func write(t *testing.T, pe *pgas.PE, name string, content func() []byte) {
	pe.Barrier()
	if pe.Rank() == 0 {
		testkit.Must(t, os.WriteFile(name, content(), 0o666))
	}
	pe.Barrier()
}

func read(t *testing.T, name string) []byte {
	content, err := os.ReadFile(name)
	testkit.Must(t, err)
	return content
}

func TestLoadAndSaveMatchAPlainArray(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		name, random := testkit.SharedDir(t, pe)+"/a.npy", rand.New(rand.NewPCG(1, uint64(pe.Size())))
		// These take several blocks to transpose, which divide none of their dimensions.
		shapes := [][]int{{4001, 70}, {130_003}, {3, 50_001}, {67, 65, 35}, {101, 501, 3}}
		for len(shapes) < 5+testkit.Rounds(40) {
			shape := make([]int, 1+random.IntN(4))
			for d := range shape {
				shape[d] = random.IntN(8)
			}
			shapes = append(shapes, shape)
		}
		for i, shape := range shapes {
			fortran, bigEndian, halo := i < 5 || random.IntN(2) == 0, random.IntN(2) == 0, random.IntN(3)
			what := fmt.Sprintf("shape %v, Fortran %v, big-endian %v, halo %d", shape, fortran, bigEndian, halo)
			tiles := slices.Repeat([]int{1}, len(shape))
			tiles[random.IntN(len(tiles))] = pe.Size()
			opts := []dist.GridOption{dist.Halo(halo), dist.Tiles(tiles...)}[:1+random.IntN(2)]

			write(t, pe, name, func() []byte { return countingFile(shape, fortran, bigEndian) })
			g, err := npy.Load[int32](pe, name, opts...)
			testkit.Must(t, err)
			testkit.Equal(t, "shape", g.Shape(), shape)
			testkit.Equal(t, what+": whether the cells are right", slices.Equal(allCells(g), counting(tiling.Cells(shape))), true)
			_, count := g.Tile()
			nonzero := slices.DeleteFunc(slices.Clone(g.Local()), func(x int32) bool { return x == 0 })
			testkit.Equal(t, what+": cells that are not zero, as the halo is", len(nonzero), tiling.Cells(count))

			g.Exchange()
			testkit.Must(t, npy.Save(name, g))
			saved, want := read(t, name), countingFile(shape, false, false)
			elements := func(file []byte) []byte { return file[bytes.IndexByte(file[10:], '\n')+11:] }
			testkit.Equal(t, what+": whether the saved cells are right", bytes.Equal(elements(saved), elements(want)), true)
			g.Free()
		}
	}, 1, 4, 7)
}

// testdata/stored.npy was written by Save. It is a stored format: never write it again.
func TestStoredFileOpens(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		g, err := npy.Load[float64](pe, "testdata/stored.npy")
		testkit.Must(t, err)
		testkit.Equal(t, "shape", g.Shape(), []int{2, 3, 2})
		testkit.Equal(t, "cells", allCells(g), []float64{-1, -0.75, -0.5, -0.25, 0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75})
		name := testkit.SharedDir(t, pe) + "/again.npy"
		testkit.Must(t, npy.Save(name, g))
		testkit.Equal(t, "the file saved again", read(t, name), read(t, "testdata/stored.npy"))
	}, 1, 13)
}

func TestSaveIncludesPutsAndReplacesAtomically(t *testing.T) {
	type celsius float32
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		dir := testkit.SharedDir(t, pe)
		write(t, pe, dir+"/a", func() []byte { return []byte("old") })
		old, err := os.Open(dir + "/a")
		testkit.Must(t, err)
		g := dist.NewGrid[celsius](pe, []int{3})
		g.At((pe.Rank() + 1) % 3).Put(celsius(pe.Rank()))
		testkit.Must(t, npy.Save(dir+"/a", g))
		again, err := npy.Load[float32](pe, dir+"/a")
		testkit.Must(t, err)
		testkit.Equal(t, "cells", allCells(again), []float32{2, 0, 1})
		content, err := io.ReadAll(old)
		testkit.Equal(t, "what an earlier reader sees", []any{string(content), err, old.Close()}, []any{"old", nil, nil})

		testkit.Fails(t, npy.Save(dir+"/none/a", g), fs.ErrNotExist, "none/a")
		testkit.Fails(t, npy.Save(dir+"/a", dist.NewGrid[[2]int](pe, []int{3})), errors.ErrUnsupported, "[2]int")
		entries, err := os.ReadDir(dir)
		testkit.Equal(t, "files", []any{len(entries), err}, []any{1, nil})
	}, 3)
}

func TestOddButValidFilesLoad(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		name := testkit.SharedDir(t, pe) + "/a.npy"
		write(t, pe, name, func() []byte {
			return npy.FileWith("{'descr': '|b1', 'fortran_order': False, 'shape': (3,)}", []byte("\x00\x02\x01 and a second array"))
		})
		flags, err := npy.Load[bool](pe, name)
		testkit.Must(t, err)
		testkit.Equal(t, "flags", slices.Equal(allCells(flags), []bool{false, true, true}), true)

		write(t, pe, name, func() []byte { return countingFile([]int{1 << 20, 0, 1 << 30}, false, false) })
		empty, err := npy.Load[int32](pe, name)
		testkit.Must(t, err)
		testkit.Equal(t, "shape", empty.Shape(), []int{1 << 20, 0, 1 << 30})
	})
}

func TestBadFilesFailOnAllPEs(t *testing.T) {
	good := countingFile([]int{2, 3}, false, false)
	with := func(old, other string) []byte {
		return npy.FileWith(strings.Replace("{'descr': '<i4', 'fortran_order': False, 'shape': (2, 3), }", old, other, 1), make([]byte, 48))
	}
	cases := []struct {
		file []byte
		is   error
		want string
	}{
		{nil, io.ErrUnexpectedEOF, "before its header"},
		{good[:4], io.ErrUnexpectedEOF, "before its header"},
		{good[:30], io.ErrUnexpectedEOF, "before its header"},
		{good[:len(good)-1], io.ErrUnexpectedEOF, fmt.Sprintf("has %d bytes, and needs %d", len(good)-1, len(good))},
		{with("2, 3", "1000000, 1000000000"), io.ErrUnexpectedEOF, "cut short"},
		{[]byte("PK\x03\x04 and so on"), nil, ".npz"},
		{[]byte("1,2,3\n4,5,6\n"), nil, `not a .npy file: it starts with "1,2,3\n"`},
		{[]byte("\x93NUMPY\x04\x00\x00\x00\x00\x00"), errors.ErrUnsupported, "version 4.0"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), nil, "4294967295 bytes, past the limit of 10000"},
		{with("<i4", "<f8"), nil, "holds float64 and not int32: call Load[float64]"},
		{with("<i4", "<u4"), nil, "holds uint32 and not int32"},
		{with("<i4", "<f2"), errors.ErrUnsupported, `"<f2"`},
		{with("<i4", "float64"), errors.ErrUnsupported, `elements of type "float64"`},
		{with("<i4", "|O"), errors.ErrUnsupported, "Python objects"},
		{with("'<i4'", "[('x', '<i4')]"), errors.ErrUnsupported, "records"},
		{with("2, 3", "2, -3"), nil, `want a length at "-3), }"`},
		{with("2, 3", "99999999999999999999,"), nil, "want a length"},
		{with("2, 3", "4294967296, 4294967296"), nil, "larger than any file"},
		{with("2, 3", "0, 2000000000000000000"), nil, "larger than any memory"},
		{with("2, 3", strings.Repeat("1,", 65)), nil, "65 dimensions"},
		{with("False", "0"), nil, "True or False"},
		{with("'fortran_order': False,", ""), nil, `lacks the key "fortran_order"`},
		{with("shape", "size"), nil, `unknown key "size"`},
		{with("}", ""), nil, "want a string"},
		{with("}", "} x"), nil, "want the end"},
	}
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		dir := testkit.SharedDir(t, pe)
		name := dir + "/a.npy"
		fails := func(name string, is error, want string, opts ...dist.GridOption) {
			t.Helper()
			g, err := npy.Load[int32](pe, name, opts...)
			if g != nil || err == nil || is != nil && !errors.Is(err, is) {
				t.Fatalf("got %v, want an error with %q that is %v", err, want, is)
			}
			testkit.Contains(t, err.Error(), name, want)
		}
		for _, c := range cases {
			write(t, pe, name, func() []byte { return c.file })
			fails(name, c.is, c.want)
		}
		write(t, pe, name, func() []byte { return good })
		fails(dir+"/none", fs.ErrNotExist, "no such file")
		fails(dir, nil, "directory")
		fails(name, nil, "Periodic(2)", dist.Periodic(2))
		fails(name, nil, "Tiles[3]", dist.Tiles(3))
		fails(name, pgas.ErrNoMemory, "memory", dist.Halo(1<<22))
		_, err := npy.Load[string](pe, name)
		testkit.Fails(t, err, errors.ErrUnsupported, "string")

		g, err := npy.Load[int32](pe, name)
		testkit.Must(t, err)
		testkit.Equal(t, "cells, after all those failures", allCells(g), counting(6))
	}, 3)
}

// Beyond the grid, each call may take a few buffers, which are no larger for a grid ten times the size.
func TestNoSecondCopy(t *testing.T) {
	testkit.OnNodes(t, 2, 1, func(t *testing.T, pe *pgas.PE) {
		const buffers = 6 << 20
		name := testkit.SharedDir(t, pe) + "/a.npy"
		for _, rows := range []int{1 << 10, 10 << 10} {
			shape := []int{rows, 1 << 10}
			for _, fortran := range []string{"False", "True"} {
				write(t, pe, name, func() []byte {
					return npy.FileWith(fmt.Sprintf("{'descr': '>f4', 'fortran_order': %s, 'shape': (%d, %d)}", fortran, shape[0], shape[1]), nil)
				})
				testkit.Must(t, os.Truncate(name, int64(100+4*tiling.Cells(shape))))
				shared := testkit.SharedMemory()
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)

				g, err := npy.Load[float32](pe, name, dist.Halo(1), dist.Tiles(1, 2))
				testkit.Must(t, err)
				testkit.Must(t, npy.Save(name, g))

				runtime.ReadMemStats(&after)
				onHeap, beside := int(after.TotalAlloc-before.TotalAlloc), testkit.SharedMemory()-shared-2*4*len(g.Local())
				t.Logf("shape %v, Fortran %s: %d bytes of Go heap, and %d of shared memory beside the grid", shape, fortran, onHeap, beside)
				if onHeap > buffers || testkit.Tuned && beside > buffers {
					t.Fatalf("that is over %d", buffers)
				}
				g.Free()
			}
		}
	})
}
