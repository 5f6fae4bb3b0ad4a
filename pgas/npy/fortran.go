package npy

import (
	"slices"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/internal/tiling"
	"github.com/goshmem/goshmem/pgas/pario"
)

// A file in Fortran order is contiguous along the first dimension, and a grid along the last.
// So it is loaded by a blocked transposition. The PEs take the blocks in turn, whoever owns
// their cells: each reads a block, transposes it in its cache, and puts it in the grid.
const (
	blockBytes = 500_000 // no power of two, whose strides would share a few cache sets
	blockRow   = 32      // the cells of a block that are contiguous in the grid
)

// readTransposed starts to put the caller's blocks into g, from an array at an offset in the file.
func readTransposed[T any](pe *pgas.PE, file *pario.File[byte], offset int, g *dist.Grid[T]) error {
	shape, size := g.Shape(), mem.Size[T]()
	if tiling.Cells(shape) == 0 {
		return nil
	}
	block := blockShape(shape, blockBytes/size)
	blocks := make([]int, len(shape))
	for d, n := range shape {
		blocks[d] = (n-1)/block[d] + 1
	}
	columns, rows := make([]T, tiling.Cells(block)), make([]T, tiling.Cells(block))
	start, count := make([]int, len(shape)), make([]int, len(shape))
	for i := pe.Rank(); i < tiling.Cells(blocks); i += pe.Size() {
		for d, rest := 0, i; d < len(shape); d++ { // in the file's order
			start[d], rest = rest%blocks[d]*block[d], rest/blocks[d]
			count[d] = min(block[d], shape[d]-start[d])
		}
		cells := tiling.Cells(count)
		file.SetView(int64(offset), byteBlock(reversed(shape), reversed(start), reversed(count), size))
		if _, err := file.ReadAt(mem.Bytes(columns[:cells]), 0); err != nil {
			return err
		}
		transpose(rows[:cells], columns, count, 1)
		g.Put(rows[:cells], start, count)
	}
	return nil
}

// blockShape returns a block of at most so many cells. It is long enough in the last
// dimensions to fill whole cache lines of the grid, and spends the rest on the first
// dimensions, for long reads.
func blockShape(shape []int, cells int) []int {
	block := slices.Repeat([]int{1}, len(shape))
	grow := func(d, limit int) {
		others := tiling.Cells(block) / block[d]
		block[d] = min(max(limit/others, block[d]), shape[d])
	}
	for d := range slices.Backward(shape) {
		grow(d, blockRow)
	}
	for d := range shape {
		grow(d, cells)
	}
	return block
}

// transpose fills dst, which is row-major, from a column-major array of the same shape
// whose cells lie step apart along the first dimension.
func transpose[T any](dst, src []T, shape []int, step int) {
	if len(shape) == 1 {
		for i := range dst {
			dst[i] = src[i*step]
		}
		return
	}
	row := len(dst) / shape[0]
	for i := range shape[0] {
		transpose(dst[i*row:][:row], src[i*step:], shape[1:], step*shape[0])
	}
}

func reversed(s []int) []int {
	s = slices.Clone(s)
	slices.Reverse(s)
	return s
}
