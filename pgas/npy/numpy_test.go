package npy_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/internal/tiling"
	"github.com/goshmem/goshmem/pgas/npy"
)

// numpy runs a step of testdata/arrays.py on PE 0, with Debian's Python.
func numpy(t *testing.T, pe *pgas.PE, step, dir string) {
	var output []byte
	var err error
	if pe.Rank() == 0 {
		output, err = exec.Command("/usr/bin/python3", "testdata/arrays.py", step, dir).CombinedOutput()
	}
	if err := collective.FirstError(pe.World(), err); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// throughGo loads each of NumPy's files of one type, checks it, and saves it for NumPy to check.
func throughGo[T comparable](t *testing.T, pe *pgas.PE, dir, typ string, value func(i int) T) {
	names, err := filepath.Glob(fmt.Sprintf("%s/%s-*.npy", dir, typ))
	testkit.Must(t, err)
	testkit.Equal(t, "whether NumPy saved any "+typ, len(names) > 0, true)
	for _, name := range names {
		g, err := npy.Load[T](pe, name)
		testkit.Must(t, err)
		want := make([]T, tiling.Cells(g.Shape()))
		for i := range want {
			want[i] = value(i)
		}
		if got := allCells(g); !slices.Equal(got, want) {
			t.Fatalf("%s: got %v, want %v", name, got, want)
		}
		testkit.Must(t, npy.Save(name+".go", g))
		g.Free()
	}
}

func number[T int8 | int16 | int32 | int | uint8 | uint16 | uint32 | uint64 | float32 | float64](i int) T {
	return T(3*i - 7)
}

func TestNumPyBothWays(t *testing.T) {
	testkit.Modeless(t)
	if exec.Command("/usr/bin/python3", "-c", "import importlib.util as u; assert u.find_spec('numpy')").Run() != nil {
		t.Skip("needs /usr/bin/python3 with NumPy, as from Debian's python3-numpy")
	}
	testkit.OnNodes(t, 4, 2, func(t *testing.T, pe *pgas.PE) {
		dir := testkit.SharedDir(t, pe)
		numpy(t, pe, "write", dir)
		throughGo(t, pe, dir, "bool", func(i int) bool { return i%3 == 0 })
		throughGo(t, pe, dir, "int8", number[int8])
		throughGo(t, pe, dir, "int16", number[int16])
		throughGo(t, pe, dir, "int32", number[int32])
		throughGo(t, pe, dir, "int64", number[int])
		throughGo(t, pe, dir, "uint8", number[uint8])
		throughGo(t, pe, dir, "uint16", number[uint16])
		throughGo(t, pe, dir, "uint32", number[uint32])
		throughGo(t, pe, dir, "uint64", number[uint64])
		throughGo(t, pe, dir, "float32", number[float32])
		throughGo(t, pe, dir, "float64", number[float64])
		throughGo(t, pe, dir, "complex64", func(i int) complex64 { return complex(number[float32](i), float32(i)) })
		throughGo(t, pe, dir, "complex128", func(i int) complex128 { return complex(number[float64](i), float64(i)) })
		numpy(t, pe, "check", dir)

		for _, c := range [][2]string{
			{"a.npz", ".npz archive"}, {"b.npz", ".npz archive"}, {"c.npy", "Python objects"}, {"d.npy", "strings"},
			{"e.npy", "times"}, {"f.npy", "half"}, {"g.npy", "records"}, {"h.npy", "past the limit of 10000"},
		} {
			_, err := npy.Load[float64](pe, dir+"/"+c[0])
			testkit.Contains(t, fmt.Sprint(err), c[1])
		}
	})
}
