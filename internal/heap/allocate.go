package heap

import (
	"errors"
	"fmt"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
)

// This file keeps the PEs' heaps alike. They compare each request, and all that
// they have freed, before any of them changes its metadata.

// The errors of Allocate, which package pgas exports.
var (
	ErrNoMemory = errors.New("pgas: out of symmetric memory")
	ErrMismatch = errors.New("pgas: PEs disagree on an allocation")
)

var allocateKind = team.NewKind("Alloc")

// Request is an allocation that this PE asks for.
type Request struct {
	handle.Shape
	Replaces *handle.Object // or nil
}

func (r Request) String() string {
	text := r.Shape.String()
	if r.PerNode {
		text += " per node"
	}
	if r.Align != 0 {
		text += fmt.Sprint(" aligned to ", r.Align)
	}
	if r.Replaces != nil {
		text += fmt.Sprint(" in place of object ", r.Replaces.Serial)
	}
	return text
}

// proposal is a PE's payload in an allocation.
type proposal struct {
	request, freed uint64 // digests
	freedCount     int
	text           [200]byte

	// Each node's leader checks its free memory. All take the first refusal as their answer.
	free   int
	remedy [160]byte
}

// Allocate is a collective call on the world that makes an object. It first reclaims
// the objects that all PEs have freed. If it fails, it does so on every PE.
func (h *Heap) Allocate(call string, wanted Request) (*handle.Object, error) {
	world := h.world.Check(call)
	if wanted.Len < 0 {
		panic(fmt.Sprintf("%s: negative length %d", call, wanted.Len))
	}
	world.Begin(allocateKind, nil, team.Args{}, sizeOf(wanted.Shape))
	world.Detail(wanted)
	defer world.End()

	h.job.RMA.Quiet()
	freed := h.listFreed()
	team.Exchange(world, h.propose(wanted, freed))
	if err := h.compareProposals(); err != nil {
		return nil, err
	}
	free, remedy := h.firstRefusal()

	h.reclaim(freed)
	var o *handle.Object
	if remedy == "" {
		o, free = h.place(wanted.Shape)
		remedy = "in one piece of the heap's reservation: free something, or raise `ulimit -v` and `ulimit -f`"
	}
	if o != nil && wanted.Replaces != nil {
		h.move(o, wanted.Replaces) // all PEs have stopped using it
	}
	offered := o != nil && h.job.Offer(h.global(o.Block.Offset, o.Block.End()))
	if len(freed) > 0 || wanted.Replaces != nil || offered {
		world.Step() // no put may land before its target has zeroed, copied and offered
	}
	if o == nil {
		holders := fmt.Sprint(h.job.Size, " PEs")
		if wanted.PerNode {
			holders = fmt.Sprint(len(world.Nodes()), " node(s)")
		}
		return nil, fmt.Errorf("%w: the %v needs %s on each of %s, and each has %s free %s", ErrNoMemory,
			wanted, config.FormatSize(sizeOf(wanted.Shape)), holders, config.FormatSize(free), remedy)
	}
	h.job.Debugf("object %d is the %v, at offset %d", o.Serial, wanted, o.Block.Offset)
	return o, nil
}

func (h *Heap) propose(wanted Request, freed []*handle.Object) proposal {
	p := proposal{freed: digest(freed), freedCount: len(freed)}
	text := wanted.String()
	mem.SetText(p.text[:], text)
	p.request = team.MixText(wanted.Type.Hash, text)
	if h.job.Rank == h.node().Leader {
		var remedy string
		p.free, remedy = h.admit(wanted.Shape, freed, wanted.Replaces)
		mem.SetText(p.remedy[:], remedy)
	}
	return p
}

func (h *Heap) node() *groupsync.Node { return &h.world.Nodes()[h.world.NodeOf(h.job.Rank)] }

// firstRefusal returns what admit gave on the first node that has no room, or no remedy.
func (h *Heap) firstRefusal() (free int, remedy string) {
	for _, node := range h.world.Nodes() {
		p := team.PayloadOf[proposal](h.world, node.Leader)
		if p.remedy[0] != 0 {
			return p.free, mem.Text(p.remedy[:])
		}
	}
	return 0, ""
}

func (h *Heap) compareProposals() error {
	first := team.PayloadOf[proposal](h.world, 0)
	for rank := 1; rank < h.job.Size; rank++ {
		switch other := team.PayloadOf[proposal](h.world, rank); {
		case other.request != first.request:
			a, b := mem.Text(first.text[:]), mem.Text(other.text[:])
			if a == b {
				b = "one whose element type has that name and another layout"
			}
			return fmt.Errorf("%w: PE 0 asks for the %s and PE %d for the %s; all must pass the same type, length and options", ErrMismatch, a, rank, b)
		case other.freed != first.freed:
			return fmt.Errorf("%w: PE 0 and PE %d have freed different objects (%d and %d of them); all must free the same ones before the next allocation",
				ErrMismatch, rank, first.freedCount, other.freedCount)
		}
	}
	return nil
}

// digest hashes a set of objects, in any order.
func digest(objects []*handle.Object) (sum uint64) {
	for _, o := range objects {
		sum += team.Mix(team.Mix(0, uint64(o.Serial)), 0)
	}
	return sum
}

// BarrierAndReclaim is the world barrier of a PE that has freed something. If all PEs
// have freed the same objects, they reclaim them. A PE that has freed nothing leaves a
// stale or empty payload, which cannot match because the digest includes the step number.
func (h *Heap) BarrierAndReclaim() {
	freed := h.listFreed()
	own := team.Mix(digest(freed), uint64(h.world.Steps()))
	*mem.At[uint64](h.world.NextPayload()) = own
	h.world.Barrier()
	for rank := range h.job.Size {
		if *team.PayloadOf[uint64](h.world, rank) != own {
			return
		}
	}
	h.reclaim(freed)
	h.world.Step() // so that the memory is back when the barrier returns
}
