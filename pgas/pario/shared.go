package pario

import (
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/team"
)

// sharedState is what a file's members share. Each node's leader, its member of lowest
// rank, has one in its arena. The root's is that of rank 0.
type sharedState struct {
	// For the members on this node: see awaitClosers.
	closers    uint64
	outcome    uint64
	closeEvent park.EventcountStorage

	// For all members. Only the root's are used.
	pointer      uint64
	closingNodes uint64
	hasDetector  uint64
	report       [4 << 10]byte // of a deadlock
}

// leads reports whether the caller is its node's leader.
func leads(t *team.Team) bool { return t.Nodes()[t.NodeOf(t.Rank())].Members[0] == t.Rank() }

// shareState is two sync steps that give each node its sharedState.
func (f *file) shareState(t *team.Team) (err error) {
	if leads(t) {
		f.sharedBlock, err = t.Job().Arena.Alloc(mem.Size[sharedState]())
	}
	if err := f.agree(t, "open", err); err != nil {
		return err
	}
	team.Exchange(t, f.sharedBlock.Offset)
	for _, node := range t.Nodes() {
		offset := *team.PayloadOf[int](t, node.Members[0])
		f.shared = append(f.shared, mem.At[sharedState](t.Job().Bytes(offset, mem.Size[sharedState]())))
	}
	return nil
}

// freeState is a sync step, after which no member uses the shared state.
func (f *file) freeState(t *team.Team) {
	t.Step()
	t.Job().Arena.Free(f.sharedBlock)
}

// root returns the root's state. Unless it is on this node, only rma can reach it.
func (f *file) root() *sharedState { return f.shared[0] }

// atRoot applies an atomic to a word of the root's state, and returns the old value.
func (f *file) atRoot(word *uint64, a rma.Atomic) int {
	return int(f.team.Job().RMA.Exchange(f.team.WorldRank(0), word, a))
}
