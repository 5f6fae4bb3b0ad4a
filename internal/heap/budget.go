package heap

import (
	"math"
	"math/bits"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/shm"
)

// budget decides whether an allocation could ever be filled. The kernel commits
// a page only when it is touched and can then only kill, so the refusal must
// come from here.
type budget struct {
	limit     int
	asked     int // bytes in objects, which the limit applies to
	reserved  int // bytes in their blocks
	unchecked int // bytes admitted since free memory was last read
}

const (
	checkEvery = 1 << 20 // reading it costs many times what a small allocation does
	headroom   = 8 << 20 // and 1/64 of what is free: for page tables and the Go heaps
)

// sizeOf returns the size of an object, or the largest int if that overflows.
func sizeOf(shape handle.Shape) int {
	high, low := bits.Mul64(uint64(shape.Len), uint64(shape.Type.Size))
	if high != 0 || low > math.MaxInt {
		return math.MaxInt
	}
	return int(low)
}

func (b *budget) charge(o *handle.Object, sign int) {
	if !o.Internal {
		b.asked += sign * len(o.Own)
	}
	b.reserved += sign * o.Block.Size
}

// admit checks that every PE on this node could fill a new object once the freed objects
// are reclaimed, and the replaced one (or nil) has been copied and removed. If
// not, it returns the bytes free on each PE, and what to do about it.
func (h *Heap) admit(shape handle.Shape, freed []*handle.Object, replaced *handle.Object) (free int, remedy string) {
	size, after := sizeOf(shape), h.budget
	for _, o := range freed {
		after.charge(o, -1)
	}
	if replaced != nil {
		after.asked -= len(replaced.Own)
	}
	if free := h.limit - after.asked; h.job.Rank == 0 && h.limit != config.NoCap && !shape.Internal && size > free {
		return free, "under the heap's cap: free something, or raise " + config.HeapSizeVar + " or pgas.HeapSize"
	}
	if size < (checkEvery-h.unchecked)/h.job.HostPEs {
		h.unchecked += size * h.job.HostPEs
		return 0, ""
	}
	h.unchecked = 0
	room, limit := h.job.Area.Memory.Room()
	room = min(room, math.MaxInt/2)
	// Earlier objects have a claim on memory even where they have not touched it.
	free = (room-room/64-headroom)/h.job.HostPEs - after.reserved
	if size > free {
		free += h.resident() / len(h.node().Members) // room has counted these already, but finding them is slow
	}
	if size > free {
		return max(free, 0), "within " + limit + ": free something, ask for less, or use fewer PEs or more memory"
	}
	return 0, ""
}

// resident returns the memory that this node's objects take up now. Without hole
// punching it includes the pages of freed objects, which later ones reuse.
func (h *Heap) resident() int {
	bytes := h.job.ResidentInHeaps()
	if shm.CanPunch {
		// The rest is spare pages and gaps between objects, of no use to a large one.
		return min(bytes, h.reserved*len(h.node().Members))
	}
	return bytes
}
