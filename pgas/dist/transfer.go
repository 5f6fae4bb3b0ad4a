package dist

import (
	"fmt"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/pgas"
)

// Get fills dst with the elements from start on, wherever they lie.
func (a *Array[T]) Get(dst []T, start int) {
	pending := false
	a.split("Get", dst, start, func(part pgas.Array[T], buf []T, runs int) {
		if runs > 1 {
			part.GetStrided(buf, pgas.Stride{Dst: a.layout.pes * a.layout.block, Block: a.layout.block, Count: runs})
			return
		}
		part.GetNBI(buf) // so that the round trips to several nodes overlap
		pending = true
	})
	if pending {
		a.pe.Quiet()
	}
}

// Put writes src to the elements from start on, wherever they lie.
func (a *Array[T]) Put(src []T, start int) {
	a.split("Put", src, start, func(part pgas.Array[T], buf []T, runs int) {
		if runs > 1 {
			part.PutStrided(buf, pgas.Stride{Src: a.layout.pes * a.layout.block, Block: a.layout.block, Count: runs})
			return
		}
		part.Put(buf)
	})
}

// split divides the range that buf stands for into at most PEs+2 transfers: a part
// of a run at each end, and each PE's whole runs between. Those lie side by side in
// the PE's part, and one round of the deal apart in buf.
func (a *Array[T]) split(call string, buf []T, start int, transfer func(part pgas.Array[T], buf []T, runs int)) {
	l := &a.layout
	if start < 0 || len(buf) > l.n-start {
		panic(fmt.Sprintf("dist: %s: %d elements from index %d are out of range for an array of %d", call, len(buf), start, l.n))
	}
	move := func(from, to, runs int) {
		if from < to {
			pe, offset := l.locate(start + from)
			transfer(a.parts[pe].Slice(offset, a.parts[pe].Len()), buf[from:to], runs)
		}
	}
	head := min((l.block-start%l.block)%l.block, len(buf))
	whole := (len(buf) - head) / l.block
	move(0, head, 1)
	for k := range min(whole, l.pes) {
		from, runs := head+k*l.block, (whole-k-1)/l.pes+1
		move(from, from+((runs-1)*l.pes+1)*l.block, runs)
	}
	move(head+whole*l.block, len(buf), 1)
}

// Gather sets dst[k] to element indices[k]. The slices must be equally long. Gets
// from other nodes travel in batches, and are waited for together.
func (a *Array[T]) Gather(dst []T, indices []int) {
	a.checkIndices("Gather", len(dst), indices)
	a.Local() // panics if a is freed, which loads through direct would not
	switch l := a.layout; {
	case a.usesVectors():
		a.gatherAcrossNodes(dst, indices)
	case a.direct == nil:
		for k, i := range indices {
			pe, offset := l.locate(i)
			a.parts[pe].Slice(offset, offset+1).GetNBI(dst[k : k+1])
		}
		a.pe.Quiet()
	case l.block == 1:
		gatherCyclic(dst, indices, a.direct)
	case (l.n-1)/l.block < l.pes:
		gatherBlocks(dst, indices, a.direct, l.block)
	default:
		for k, i := range indices {
			pe, offset := l.locate(i)
			dst[k] = a.direct[pe][offset]
		}
	}
	mem.AfterLoads() // complete: no later load or store passes these
}

// The two common distributions have loops of their own. The fewer instructions a
// loop has, the more of its cache misses the processor overlaps.

func gatherCyclic[T any](dst []T, indices []int, parts [][]T) {
	dst, byPEs := dst[:len(indices)], newDivisor(len(parts))
	for k, i := range indices {
		offset := byPEs.divide(i)
		dst[k] = parts[i-offset*len(parts)][offset]
	}
}

func gatherBlocks[T any](dst []T, indices []int, parts [][]T, block int) {
	dst, byBlock := dst[:len(indices)], newDivisor(block)
	for k, i := range indices {
		pe := byBlock.divide(i)
		dst[k] = parts[pe][i-pe*block]
	}
}

// Scatter puts src[k] in element indices[k]. The slices must be equally long. Puts
// are not ordered, so an index that is repeated may get any of its values.
func (a *Array[T]) Scatter(src []T, indices []int) {
	a.checkIndices("Scatter", len(src), indices)
	if a.usesVectors() {
		a.writeAcrossNodes("dist: Scatter", src, indices, (*rma.Endpoint).Scatter)
		return
	}
	for k, i := range indices {
		a.At(i).Put(src[k])
	}
}

// ScatterAdd adds src[k] to element indices[k], each as [atomics.Add] does. The
// slices must be equally long.
func ScatterAdd[T atomics.Number](a *Array[T], src []T, indices []int) {
	a.checkIndices("ScatterAdd", len(src), indices)
	if a.usesVectors() {
		a.writeAcrossNodes("dist: ScatterAdd", src, indices, func(e *rma.Endpoint, t rma.Target, src []byte, offsets []int) {
			e.Combine(t, src, offsets, rma.Add, rma.NumberOf[T]())
		})
		return
	}
	for k, i := range indices {
		atomics.Add(a.At(i), src[k])
	}
}

func (a *Array[T]) checkIndices(call string, values int, indices []int) {
	if values != len(indices) {
		panic(fmt.Sprintf("dist: %s: %d values for %d indices; the slices must be equally long", call, values, len(indices)))
	}
	n := a.layout.n
	for k, i := range indices {
		if uint(i) >= uint(n) {
			panic(fmt.Sprintf("dist: %s: indices[%d] is %d, out of range for an array of %d", call, k, i, n))
		}
	}
}
