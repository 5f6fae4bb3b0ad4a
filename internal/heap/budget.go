package heap

import (
	"math"
	"math/bits"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/shm"
	"github.com/goshmem/goshmem/internal/team"
)

// budget decides whether an allocation could ever be filled. The kernel commits
// a page only when it is touched and can then only kill, so the refusal must
// come from here.
type budget struct {
	limit     int
	asked     int // bytes in a PE's objects, which the limit applies to
	reserved  footprint
	unchecked int // bytes admitted since free memory was last read

	onHost  footprint // how many copies of an object this host has
	sharers int       // how many PEs' limits a per-node object is divided among
}

// footprint has a number for each kind of object.
type footprint struct{ perPE, perNode int }

func (f *footprint) of(shape handle.Shape) *int {
	if shape.PerNode {
		return &f.perNode
	}
	return &f.perPE
}

// times returns the bytes in so many copies.
func (f footprint) times(copies footprint) int {
	return f.perPE*copies.perPE + f.perNode*copies.perNode
}

func newBudget(world *team.Team, limit int) budget {
	j := world.Job()
	b := budget{limit: limit, onHost: footprint{j.HostPEs, 1}, sharers: j.Size}
	if _, _, simulated := j.Area.Simulation(); simulated {
		b.onHost.perNode = len(world.Nodes())
	}
	for _, node := range world.Nodes() {
		b.sharers = min(b.sharers, len(node.Members))
	}
	return b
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

// shares returns among how many PEs the cost of an object's copy is divided.
func (b *budget) shares(shape handle.Shape) int {
	if shape.PerNode {
		return b.sharers
	}
	return 1
}

// cost returns what an object counts against each PE's limit.
func (b *budget) cost(shape handle.Shape) int {
	size := sizeOf(shape)
	if shape.Internal || size == 0 {
		return 0
	}
	return (size-1)/b.shares(shape) + 1
}

func (b *budget) charge(o *handle.Object, sign int) {
	b.asked += sign * b.cost(o.Shape)
	*b.reserved.of(o.Shape) += sign * o.Block.Size
}

// admit checks that every copy of a new object on this host could be filled once the freed
// objects are reclaimed, and the replaced one (or nil) has been copied and removed. If
// not, it returns the bytes free for each copy, and what to do about it.
func (h *Heap) admit(shape handle.Shape, freed []*handle.Object, replaced *handle.Object) (free int, remedy string) {
	size, copies, after := sizeOf(shape), *h.onHost.of(shape), h.budget
	for _, o := range freed {
		after.charge(o, -1)
	}
	if replaced != nil {
		after.asked -= h.cost(replaced.Shape)
	}
	if free := h.limit - after.asked; h.job.Rank == 0 && h.limit != config.NoCap && h.cost(shape) > free {
		return min(free, math.MaxInt/h.shares(shape)) * h.shares(shape),
			"under the heap's cap: free something, or raise " + config.HeapSizeVar + " or pgas.HeapSize"
	}
	if size < (checkEvery-h.unchecked)/copies {
		h.unchecked += size * copies
		return 0, ""
	}
	h.unchecked = 0
	room, limit := h.job.Area.Memory.Room()
	room = min(room, math.MaxInt/2)
	// Earlier objects have a claim on memory even where they have not touched it.
	room -= room/64 + headroom + after.reserved.times(h.onHost)
	if size > room/copies {
		room += h.resident() // Room has counted these already, but finding them is slow
	}
	if size > room/copies {
		return max(room/copies, 0), "within " + limit + ": free something, ask for less, or use fewer PEs or more memory"
	}
	return 0, ""
}

// resident returns the memory that this host's objects take up now. Without hole punching
// it includes the pages of freed objects, which later ones reuse. Other simulated nodes
// are taken to be as full as this one.
func (h *Heap) resident() int {
	bytes := h.job.ResidentInHeaps() / len(h.node().Members) * h.job.HostPEs
	if shm.CanPunch {
		// The rest is spare pages and gaps between objects, of no use to a large one.
		return min(bytes, h.reserved.times(h.onHost))
	}
	return bytes
}
