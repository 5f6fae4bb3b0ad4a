package pario

import (
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/team"
)

// leads reports whether the caller is its node's leader, its member of lowest rank.
func leads(t *team.Team) bool { return t.Neighbours()[0] == t.Rank() }

// shareState is three sync steps that make the shared pointer and the barrier for Close.
func (f *file) shareState(t *team.Team) (err error) {
	if t.Rank() == 0 {
		f.pointerBlock, err = t.Job().Arena.Alloc(mem.Size[uint64]())
	}
	if err := f.agree(t, "open", err); err != nil {
		return err
	}
	f.pointer = mem.At[uint64](t.Job().Bytes(broadcast(t, f.pointerBlock.Offset), mem.Size[uint64]()))
	f.closing, err = t.NewCloseBarrier()
	return err
}

// freeState is a sync step, after which no member uses the shared state.
func (f *file) freeState(t *team.Team) {
	t.Step()
	t.Job().Arena.Free(f.pointerBlock)
	if f.closing != nil {
		f.closing.Free()
	}
}

// atPointer applies an atomic to the shared pointer, and returns the old value.
func (f *file) atPointer(a rma.Atomic) int {
	return int(f.team.Job().RMA.Exchange(f.team.WorldRank(0), f.pointer, a))
}
