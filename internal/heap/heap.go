// Package heap allocates symmetric objects. Each PE has its own allocator metadata.
// All PEs place and reclaim the same objects at the same points, so the copies agree.
//
// A per-node object lies in the node heap, at the same global offset in every node's
// file. Its offsets carry on where those of a PE's heap end, so that one index and one
// kind of Ref serve both. Only the node's leader clears and copies it.
//
// Free memory is always zero, so placing an object touches nothing.
package heap

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/shm"
	"github.com/goshmem/goshmem/internal/team"
)

// Heap is one PE's allocator metadata. Free and Find are safe from any goroutine;
// the rest belongs to the one that runs the world's collectives.
type Heap struct {
	job              *job.Job
	world            *team.Team
	space, nodeSpace *alloc.Allocator
	budget
	spares     []int                  // offsets of free pages that were not released, oldest first
	alwaysSet  []park.EventcountTable // made for the first per-node object
	collapsers map[*handle.Object]*shm.Collapser

	mu       sync.RWMutex
	objects  alloc.Tree[*handle.Object] // by last byte
	freed    []*handle.Object           // by this PE, and not yet reclaimed
	anyFreed atomic.Bool
}

// New returns an empty heap. Objects may add up to limit bytes, or config.NoCap.
func New(world *team.Team, limit int) *Heap {
	j := world.Job()
	h := &Heap{job: j, world: world, space: alloc.New(j.Area.HeapSize - job.Statics), nodeSpace: alloc.New(0), budget: newBudget(world, limit)}
	h.collapsers = map[*handle.Object]*shm.Collapser{}
	if j.Area.NodeHeapSize > 0 {
		h.nodeSpace.Free(alloc.Block{Offset: j.Stride, Size: j.Area.NodeHeapSize})
	}
	return h
}

// place finds room for an object, or else returns the largest hole.
func (h *Heap) place(shape handle.Shape) (o *handle.Object, largest int) {
	size, space := sizeOf(shape), h.spaceFor(shape)
	if size > job.MaxHeapSize {
		return nil, space.Largest()
	}
	block, ok := space.Alloc(size, shape.Align)
	if !ok {
		return nil, space.Largest()
	}
	h.takeSpares(block)
	h.job.LastSerial++
	serial := h.job.LastSerial
	place := handle.Place{
		RMA: h.job.RMA, PEs: h.job.Size, Stride: h.job.Stride, Eventcounts: park.NewEventcountRow(h.job.Area.Eventcounts, serial),
		OwnPE: h.job.Rank, Own: h.job.Bytes(h.globalOffset(block.Offset), block.Size)[:size],
		Block: block, Serial: serial,
	}
	if shape.PerNode {
		if h.alwaysSet == nil {
			h.alwaysSet = park.AlwaysSet(h.job.Size)
		}
		place.Stride = 0
		place.Eventcounts.Share(h.alwaysSet)
	}
	o = handle.NewObject(shape, place)
	h.charge(o, +1)
	h.startCollapser(o)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.objects.Insert(key(o), o)
	return o, 0
}

func (h *Heap) spaceFor(shape handle.Shape) *alloc.Allocator {
	if shape.PerNode {
		return h.nodeSpace
	}
	return h.space
}

func (h *Heap) globalOffset(offset int) int {
	if offset >= h.job.Stride {
		return h.job.NodeHeap() + offset - h.job.Stride
	}
	return h.job.Rank*h.job.Stride + offset
}

// maintains reports whether this PE is the one to clear and copy its copy of an object.
func (h *Heap) maintains(o *handle.Object) bool { return !o.PerNode || h.job.Rank == h.node().Leader }

func key(o *handle.Object) alloc.Key { return alloc.Key{Major: o.Block.End() - 1} }

// Find returns the object whose block holds an offset, or nil.
func (h *Heap) Find(offset int) *handle.Object {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if o, ok := h.objects.Ceiling(alloc.Key{Major: offset}); ok && o.Block.Offset <= offset {
		return o
	}
	return nil
}

// Free records an object whose handles have ended. Peers may still use its memory.
func (h *Heap) Free(o *handle.Object) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.freed = append(h.freed, o)
	h.anyFreed.Store(true)
}

// AnyFreed reports whether any object awaits reclaiming.
func (h *Heap) AnyFreed() bool { return h.anyFreed.Load() }

// listFreed returns the objects that await reclaiming, oldest first.
func (h *Heap) listFreed() []*handle.Object {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return slices.Clip(h.freed)
}

// reclaim takes back what listFreed returned, once all PEs have freed it.
func (h *Heap) reclaim(freed []*handle.Object) {
	for _, o := range freed {
		h.remove(o)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.freed = slices.Clone(h.freed[len(freed):])
	h.anyFreed.Store(len(h.freed) > 0)
}

// remove zeroes and forgets an object that no PE uses any more.
func (h *Heap) remove(o *handle.Object) {
	o.End()
	h.stopCollapser(o)
	h.job.Withdraw(h.global(o.Block.Offset, o.Block.End())) // no card may keep pages that go back
	hole := h.spaceFor(o.Shape).Free(o.Block)
	if h.maintains(o) {
		h.zero(o.Block, hole)
	}
	h.charge(o, -1)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.objects.Delete(key(o))
}

// move copies as much of old as fits to a new object, and removes old. Untouched
// pages stay untouched in both.
func (h *Heap) move(o, old *handle.Object) {
	if h.maintains(o) {
		h.job.Segments.CopyTo(o.Own, alloc.Block{Offset: h.globalOffset(old.Block.Offset), Size: min(len(o.Own), len(old.Own))})
	}
	h.remove(old)
}

// Clear removes every object.
func (h *Heap) Clear() {
	for {
		o, ok := h.objects.Ceiling(alloc.Key{})
		if !ok {
			return
		}
		h.remove(o)
	}
}
