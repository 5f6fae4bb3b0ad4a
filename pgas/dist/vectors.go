package dist

import (
	"slices"
	"sync"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/internal/rma"
)

// This file has Gather, Scatter and ScatterAdd in a job of several nodes. They sort their
// indices by owner, a run at a time, and hand each owner's to package rma as one vector.

// usesVectors is false where the traffic report must see each element.
func (a *Array[T]) usesVectors() bool {
	return a.direct == nil && !profile.Transfers && 0 < mem.Size[T]() && mem.Size[T]() <= rma.MaxElement
}

// runLength keeps a run in the level 2 cache, unless that would leave few elements for each PE.
func (a *Array[T]) runLength() int {
	return max(256<<10, 2*rma.MaxElement*a.layout.pes) / max(mem.Size[T](), 8)
}

// sortedRun is a run of indices, sorted by owner.
type sortedRun struct {
	ends    []int   // by PE: where its elements end
	offsets []int   // of each element, in its owner's part
	places  []int32 // where each index of the run has gone
	values  []byte
}

var sortedRuns = sync.Pool{New: func() any { return new(sortedRun) }}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// sort is a counting sort. It leaves room for values of the given size.
func (s *sortedRun) sort(l layout, indices []int, size int) {
	s.ends, s.values = resized(s.ends, l.pes), resized(s.values, max(len(indices)*size, 8))
	s.offsets, s.places = resized(s.offsets, len(indices)), resized(s.places, len(indices))
	next, offsets, places := s.ends, s.offsets, s.places[:len(indices)]
	byBlock, byPEs := newDivisor(l.block), newDivisor(l.pes)
	clear(next)
	for k, i := range indices {
		block := byBlock.divide(i)
		pe := block - byPEs.divide(block)*l.pes
		places[k] = int32(pe)
		next[pe]++
	}
	start := 0
	for pe, count := range next {
		next[pe], start = start, start+count
	}
	for k, i := range indices {
		block, pe := byBlock.divide(i), places[k]
		place := next[pe]
		offsets[place], places[k], next[pe] = i-(block-byPEs.divide(block))*l.block, int32(place), place+1
	}
}

// vectorOperation works on some elements of a PE's part.
type vectorOperation func(e *rma.Endpoint, part rma.Target, values []byte, offsets []int)

// forOwners applies an operation for each PE that owns any of a run. Those on other nodes come
// first, so that they work meanwhile, and each caller starts with another.
func (a *Array[T]) forOwners(call string, s *sortedRun, operation vectorOperation) {
	e, size, pes := a.endpoint(), mem.Size[T](), a.layout.pes
	for _, local := range [...]bool{false, true} {
		for turn := range pes {
			pe, from := (a.pe.Rank()+turn)%pes, 0
			if pe > 0 {
				from = s.ends[pe-1]
			}
			if part, to := handle.Array[T](a.parts[pe]), s.ends[pe]; from < to && e.Local(pe) == local {
				operation(e, part.First().Remote(call, part.Len()), s.values[from*size:to*size], s.offsets[from:to])
			}
		}
	}
}

func (a *Array[T]) endpoint() *rma.Endpoint { return handle.Array[T](a.parts[0]).First().Object().RMA }

func (a *Array[T]) gatherAcrossNodes(dst []T, indices []int) {
	const call = "dist: Gather"
	s := sortedRuns.Get().(*sortedRun)
	for run := range slices.Chunk(indices, a.runLength()) {
		s.sort(a.layout, run, mem.Size[T]())
		a.forOwners(call, s, func(e *rma.Endpoint, part rma.Target, values []byte, offsets []int) {
			e.GatherNBI(values, part, offsets)
		})
		a.forOwners(call, s, func(e *rma.Endpoint, part rma.Target, _ []byte, _ []int) { e.Complete(part.PE) })
		values := mem.Slice[T](s.values)
		for k, place := range s.places {
			dst[k] = values[place]
		}
		dst = dst[len(run):]
	}
	sortedRuns.Put(s) // not after a panic, when replies may still be due
}

func (a *Array[T]) writeAcrossNodes(call string, src []T, indices []int, write vectorOperation) {
	mem.RaceRelease()
	s := sortedRuns.Get().(*sortedRun)
	defer sortedRuns.Put(s)
	for len(indices) > 0 {
		n := min(len(indices), a.runLength())
		s.sort(a.layout, indices[:n], mem.Size[T]())
		values := mem.Slice[T](s.values)
		for k, place := range s.places {
			values[place] = src[k]
		}
		a.forOwners(call, s, write)
		src, indices = src[n:], indices[n:]
	}
}
