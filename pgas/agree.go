package pgas

import (
	"fmt"
	"strings"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/heap"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
)

// This file keeps the PEs' heaps alike: they compare each allocation, and all
// that they have freed, before any changes its books.

var allocateKind = team.NewKind("Alloc")

// order is an allocation that this PE asks for.
type order struct {
	handle.Shape
	replaces *handle.Object // or nil
}

func (o order) String() string {
	text := o.Shape.String()
	if o.Align != 0 {
		text += fmt.Sprint(" aligned to ", o.Align)
	}
	if o.replaces != nil {
		text += fmt.Sprint(" in place of object ", o.replaces.Serial)
	}
	return text
}

// proposal is a PE's note in an allocation.
type proposal struct {
	order, freed uint64 // digests
	freedCount   int
	text         [200]byte

	// PE 0 alone judges memory, so that all get one answer.
	free   int
	remedy [160]byte
}

func (pe *PE) mustAllocate(call string, shape handle.Shape) *handle.Object {
	o, err := pe.allocate(call, order{Shape: shape})
	if err != nil {
		pe.job.Fail(strings.TrimPrefix(err.Error(), "pgas: "))
	}
	return o
}

func (pe *PE) allocate(call string, wanted order) (*handle.Object, error) {
	world := pe.world.Check(call)
	if wanted.Len < 0 {
		panic(fmt.Sprintf("%s: negative length %d", call, wanted.Len))
	}
	world.Begin(allocateKind, nil, team.Args{}, heap.Bytes(wanted.Shape))
	world.Detail(wanted)
	defer world.End()

	freed := pe.heap.Freed()
	team.Exchange(world, pe.propose(wanted, freed))
	if err := pe.compareProposals(); err != nil {
		return nil, err
	}
	first := team.PayloadOf[proposal](world, 0)
	free, remedy := first.free, mem.Text(first.remedy[:])

	pe.heap.Reclaim(freed)
	var o *handle.Object
	if remedy == "" {
		o, free = pe.heap.Place(wanted.Shape)
		remedy = "in one piece of the heap's reservation: free something, or raise `ulimit -v` and `ulimit -f`"
	}
	if o != nil && wanted.replaces != nil {
		pe.heap.Move(o, wanted.replaces) // all PEs have stopped using it
	}
	if len(freed) > 0 || wanted.replaces != nil {
		world.Step() // no put may land before its target has zeroed and copied
	}
	if o == nil {
		return nil, fmt.Errorf("%w: the %v needs %s on each of %d PEs, and each has %s free %s", ErrNoMemory,
			wanted, config.FormatSize(heap.Bytes(wanted.Shape)), pe.Size(), config.FormatSize(free), remedy)
	}
	pe.job.Debugf("object %d is the %v, at offset %d", o.Serial, wanted, o.Block.Offset)
	return o, nil
}

func (pe *PE) propose(wanted order, freed []*handle.Object) proposal {
	p := proposal{freed: digest(freed), freedCount: len(freed)}
	text := wanted.String()
	mem.SetText(p.text[:], text)
	p.order = team.MixText(wanted.Type.Hash, text)
	if pe.Rank() == 0 {
		var remedy string
		p.free, remedy = pe.heap.Admit(wanted.Shape, freed, wanted.replaces)
		mem.SetText(p.remedy[:], remedy)
	}
	return p
}

func (pe *PE) compareProposals() error {
	first := team.PayloadOf[proposal](pe.world, 0)
	for rank := 1; rank < pe.Size(); rank++ {
		switch other := team.PayloadOf[proposal](pe.world, rank); {
		case other.order != first.order:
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

// digest stands for a set of objects, in any order.
func digest(objects []*handle.Object) (sum uint64) {
	for _, o := range objects {
		sum += team.Mix(team.Mix(0, uint64(o.Serial)), 0)
	}
	return sum
}

// meetAndReclaim is a world barrier on a PE that has freed something. If all
// have freed the same, they take it back. A PE that has freed nothing leaves old
// bytes in its note, which the meeting's number keeps from matching.
func (pe *PE) meetAndReclaim() {
	freed := pe.heap.Freed()
	own := team.Mix(digest(freed), uint64(pe.world.Steps()))
	*mem.At[uint64](pe.world.NextPayload()) = own
	pe.world.Barrier()
	for rank := range pe.Size() {
		if *team.PayloadOf[uint64](pe.world, rank) != own {
			return
		}
	}
	pe.heap.Reclaim(freed)
	pe.world.Step() // so that the memory is back when the barrier returns
}
