// Package npy saves a [dist.Grid] as a NumPy .npy file, and loads one.
//
// [Save] and [Load] are collective calls on the world. The PEs read and write in parallel,
// through package [pario], whose rules for several hosts apply. Neither makes a second copy
// of the grid. A call that fails returns an error on every PE.
//
// The element type is one of these, or a type defined as one:
//
//	Go                       NumPy
//	bool                     bool
//	int8 … int64, int        int8 … int64
//	uint8 … uint64, uint     uint8 … uint64
//	float32, float64         float32, float64
//	complex64, complex128    complex64, complex128
package npy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/internal/tiling"
	"github.com/goshmem/goshmem/pgas/pario"
)

var saveKind = team.NewKind("npy.Save")

// Save writes a grid's cells, without the halos, to the named file. The bytes are those of
// numpy.save, whatever the number of PEs, though no ".npy" is added to the name. Save starts
// with a barrier, so it includes all earlier puts. It replaces the file as [pario.Replace]
// does: after a failure or a kill, the name has the old file or the new one, whole.
func Save[T any](name string, g *dist.Grid[T]) error {
	if err := save(name, g); err != nil {
		return fmt.Errorf("npy: save %s: %w", name, err)
	}
	return nil
}

func save[T any](name string, g *dist.Grid[T]) error {
	cells := mem.Bytes(g.Local())
	typ, err := dtypeOf[T]()
	if err != nil {
		return err
	}
	members, t := tiling.Of(g)
	// The tiles of different grids would make a file with gaps.
	members.Begin(saveKind, team.TypeOf[T](members, "npy: Save"), team.Args{A: int(team.MixText(0, t.String()))}, 0)
	members.Detail(t)
	members.Step()
	members.End()
	world := (*pgas.Team)(members)
	world.Barrier()

	file, err := pario.Replace[byte](world, name)
	if err != nil {
		return err
	}
	prefix := header{dtype: typ, shape: g.Shape()}.encode()
	if world.Rank() == 0 {
		_, _ = file.WriteAt(prefix, 0) // Commit returns any member's failed write
	}
	_, _ = tileAccess(file, len(prefix), g).Write(cells)
	return file.Commit()
}

// tileAccess returns the collective access that moves the caller's cells between g.Local()
// and a row-major array that starts at an offset in the file.
func tileAccess[T any](file *pario.File[byte], offset int, g *dist.Grid[T]) pario.Access[byte] {
	world, t := tiling.Of(g)
	tile, size := t.Tile(world.Rank()), mem.Size[T]()
	file.SetView(int64(offset), byteBlock(t.Shape(), tile.Start, tile.Count, size))
	inside := slices.Repeat([]int{t.Halo}, len(t.Axes))
	return file.At(0).Memory(byteBlock(tile.Extent, inside, tile.Count, size)).Together()
}

// byteBlock is [pario.Block] for a file of bytes: those of an element are one more dimension.
func byteBlock(shape, start, count []int, size int) pario.Layout {
	return pario.Block(append(slices.Clip(shape), size), append(slices.Clip(start), 0), append(slices.Clip(count), size))
}

// Load makes a grid with the shape and cells of the named file, and the given options. The
// halo is zero until the first exchange. Load ends with a barrier, so any PE may read any cell.
//
// It reads versions 1 to 3 of the format, in either byte order, and in C or Fortran order.
// An array of no dimensions gives a grid of shape [1]. As numpy.load does, it ignores what
// follows the array, and refuses a header of over 10,000 bytes.
//
// The file's elements must be Ts: nothing is converted. A short file's error is
// [io.ErrUnexpectedEOF], and that of a grid too large for memory [pgas.ErrNoMemory]. Options
// that do not fit the file's shape are an error too.
func Load[T any](pe *pgas.PE, name string, opts ...dist.GridOption) (*dist.Grid[T], error) {
	g, err := load[T](pe, name, opts)
	if err != nil {
		return nil, fmt.Errorf("npy: load %s: %w", name, err)
	}
	return g, nil
}

func load[T any](pe *pgas.PE, name string, opts []dist.GridOption) (*dist.Grid[T], error) {
	typ, err := dtypeOf[T]()
	if err != nil {
		return nil, err
	}
	file, err := pario.Open[byte](pe.World(), name)
	if err != nil {
		return nil, err
	}
	// Close is not deferred: it would wait for the other PEs while an option's panic unwinds.
	g, err := read[T](pe, file, typ, opts)
	err = cmp.Or(err, file.Close())
	if err != nil && g != nil {
		g.Free()
	}
	pe.Barrier()
	return g, err
}

// read returns the grid, once it is made, even with an error.
func read[T any](pe *pgas.PE, file *pario.File[byte], typ dtype, opts []dist.GridOption) (*dist.Grid[T], error) {
	h, err := readHeader(pe.World(), file, typ)
	if err != nil {
		return nil, err
	}
	g := dist.NewGrid[T](pe, h.shape, append(slices.Clip(opts), func(o *tiling.Options) {
		o.Failed = func(cause error) { err = cause }
	})...)
	if err != nil {
		return nil, err
	}
	if h.fortranOrder {
		err = collective.FirstError(pe.World(), readTransposed(pe, file, h.length, g))
		pe.Barrier()
	} else {
		_, err = tileAccess(file, h.length, g).Read(mem.Bytes(g.Local()))
	}
	h.dtype.toNative(mem.Bytes(g.Local()))
	return g, err
}

// readHeader returns the header of a file that holds all of an array of the given type.
// One PE reads it, so that all come to the same verdict.
func readHeader(world *pgas.Team, file *pario.File[byte], want dtype) (h header, err error) {
	var first struct {
		bytes []byte
		size  int64
	}
	if world.Rank() == 0 {
		first.bytes, first.size, err = readStart(file)
	}
	if err := collective.FirstError(world, err); err != nil {
		return header{}, err
	}
	first = collective.BroadcastValue(world, first, 0)
	h, err = parseHeader(first.bytes)
	if err != nil {
		return header{}, err
	}
	if h.dtype.kind != want.kind || h.dtype.size != want.size {
		return header{}, fmt.Errorf("it holds %v and not %v: call Load[%[1]v], or convert the array with astype before saving it", h.dtype, want)
	}
	if need := int64(h.length + tiling.Cells(h.shape)*want.size); first.size < need {
		return header{}, fmt.Errorf("the file is cut short: it has %d bytes, and needs %d for %v of shape %v: %w", first.size, need, want, h.shape, io.ErrUnexpectedEOF)
	}
	return h, nil
}

// readStart returns enough of a file to hold any header, and the file's size.
func readStart(file *pario.File[byte]) (start []byte, size int64, err error) {
	start = make([]byte, maxPrefix)
	n, err := file.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	size, err = file.Size()
	return start[:n], size, err
}
