package tiling

import (
	"iter"
	"slices"
)

// Cells returns how many cells a box has.
func Cells(count []int) int {
	cells := 1
	for _, n := range count {
		cells *= n
	}
	return cells
}

// Strides returns the distance between neighbours along each axis of a row-major array.
func Strides(shape []int) []int {
	strides, stride := make([]int, len(shape)), 1
	for d, n := range slices.Backward(shape) {
		strides[d], stride = stride, stride*n
	}
	return strides
}

// run is one dimension of a copy between two arrays: where it starts in each, and its length.
type run struct{ dst, src, count int }

// box is a copy between two arrays, in all dimensions.
type box struct{ dst, src, count []int }

func boxOf(sides []run) (b box) {
	for _, r := range sides {
		b = box{append(b.dst, r.dst), append(b.src, r.src), append(b.count, r.count)}
	}
	return b
}

// view is how a box lies in a slice.
type view struct {
	first   int
	strides []int
}

// window is the view of a box that starts at a position in a larger array.
func window(start, strides []int) view {
	v := view{strides: strides}
	for d, at := range start {
		v.first += at * strides[d]
	}
	return v
}

// packedAt is the view of the box with no gaps, from an index on.
func (b box) packedAt(first int) view { return view{first, Strides(b.count)} }

// Plane is a copy of Rows rows, each of Width contiguous cells.
type Plane struct {
	Dst, Src             int // the indices of the first cell
	DstStride, SrcStride int // from one row to the next
	Rows, Width          int
}

// Copy carries out a plane between two slices.
func Copy[T any](dst, src []T, p Plane) {
	dst, src = dst[p.Dst:], src[p.Src:]
	if p.Width == 1 {
		for row := range p.Rows {
			dst[row*p.DstStride] = src[row*p.SrcStride]
		}
		return
	}
	for row := range p.Rows {
		copy(dst[row*p.DstStride:][:p.Width], src[row*p.SrcStride:])
	}
}

// planes divides the copy of a box that is not empty, with rows as long as both arrays allow.
func planes(count []int, dst, src view) iter.Seq[Plane] {
	return func(yield func(Plane) bool) {
		first := Plane{Dst: dst.first, Src: src.first, Rows: 1, Width: 1}
		var outer []int // the dimensions that lie outside a plane
		for d, n := range slices.Backward(count) {
			switch {
			case n == 1:
			case first.Rows > 1:
				outer = append(outer, d)
			case dst.strides[d] == first.Width && src.strides[d] == first.Width:
				first.Width *= n
			default:
				first.Rows, first.DstStride, first.SrcStride = n, dst.strides[d], src.strides[d]
			}
		}
		for i := 0; ; i++ {
			plane, rest := first, i
			for _, d := range outer {
				plane.Dst += rest % count[d] * dst.strides[d]
				plane.Src += rest % count[d] * src.strides[d]
				rest /= count[d]
			}
			if rest > 0 || !yield(plane) {
				return
			}
		}
	}
}

// product yields the Cartesian product of some sets in row-major order, reusing one slice.
func product[E any](sets [][]E) iter.Seq[[]E] {
	return func(yield func([]E) bool) {
		total := 1
		for _, set := range sets {
			total *= len(set)
		}
		tuple := make([]E, len(sets))
		for i := range total {
			for d, set := range slices.Backward(sets) {
				tuple[d], i = set[i%len(set)], i/len(set)
			}
			if !yield(tuple) {
				return
			}
		}
	}
}
