package pgas

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/team"
)

// Team is an ordered set of PEs that make collective calls together. Different
// teams can run their collectives at the same time, on different goroutines.
type Team team.Team

var (
	barrierKind      = team.NewKind("Barrier")
	syncKind         = team.NewKind("Sync")
	splitKind        = team.NewKind("Split")
	splitStridedKind = team.NewKind("SplitStrided", "start", "stride", "size")
	split2DKind      = team.NewKind("Split2D", "width")
)

func (t *Team) checked(call string) *team.Team { return (*team.Team)(t).Check(call) }

// Rank returns the caller's place in the team, from 0 to Size()-1.
func (t *Team) Rank() int { return t.checked("pgas: Rank").Rank() }

// Size returns the number of members.
func (t *Team) Size() int { return t.checked("pgas: Size").Size() }

// String names the team as reports do, as in "team 8 of PEs 0-1" or "world team of 4".
func (t *Team) String() string { return (*team.Team)(t).String() }

// WorldRank returns the PE number of a member. Out of range it returns -1, which
// suits the edges of a grid.
func (t *Team) WorldRank(rank int) int { return t.checked("pgas: WorldRank").WorldRank(rank) }

// Translate returns the rank that a member has in another team, or -1 if it has none.
func (t *Team) Translate(rank int, to *Team) int {
	const call = "pgas: Translate"
	pe := t.checked(call).WorldRank(rank)
	if to == nil {
		return -1
	}
	return to.checked(call).RankOf(pe)
}

// Barrier completes the caller's writes, as Quiet does, and waits for all members.
func (t *Team) Barrier() {
	core := t.checked("pgas: Barrier")
	core.Begin(barrierKind, nil, team.Args{}, 0)
	core.Job().RMA.Quiet() // on this node, the step's full fence does the same
	if pe := process.pe.Load(); pe.heap.AnyFreed() && core.ID() == team.WorldID {
		pe.heap.BarrierAndReclaim()
	} else {
		core.Barrier()
	}
	core.End()
}

// Sync waits for all members. Unlike Barrier, it promises to complete only the
// caller's stores to its own memory, and not its puts and atomics.
func (t *Team) Sync() {
	core := t.checked("pgas: Sync")
	core.Begin(syncKind, nil, team.Args{}, 0)
	core.Barrier()
	core.End()
}

// Split is a collective call that makes a team of the members that pass the same
// color, ordered by key and then by rank. A negative color gives nil.
func (t *Team) Split(color, key int) (*Team, error) {
	return split(t.checked("pgas: Split"), splitKind, team.Args{}, color, key)
}

// SplitStrided is a collective call that makes the team whose member i has rank
// start+i*stride in t. Others get nil. A negative stride reverses the order. If
// the ranks leave t or repeat, all get an error.
func (t *Team) SplitStrided(start, stride, size int) (*Team, error) {
	core := t.checked("pgas: SplitStrided")
	n := core.Size()
	inside := func(rank int) bool { return 0 <= rank && rank < n }
	if size == 1 {
		stride = 1
	}
	// The bounds on size and stride keep the product from overflowing.
	if !inside(start) || !inside(size-1) || stride == 0 || stride < -n || stride > n || !inside(start+(size-1)*stride) {
		return nil, fmt.Errorf("pgas: SplitStrided(%d, %d, %d) must name distinct ranks from 0 to %d, and at least one", start, stride, size, n-1)
	}
	color, index := -1, (core.Rank()-start)/stride
	if start+index*stride == core.Rank() && 0 <= index && index < size {
		color = 0
	}
	return split(core, splitStridedKind, team.Args{A: start, B: stride, C: size}, color, index)
}

// Split2D is a collective call that lays the members out in rows of the given
// width, and returns the caller's row and column. The last row may be short, and
// a width beyond the size counts as the size.
func (t *Team) Split2D(width int) (row, column *Team, err error) {
	core := t.checked("pgas: Split2D")
	if width < 1 {
		return nil, nil, fmt.Errorf("pgas: Split2D(%d) needs a width of at least 1", width)
	}
	width = min(width, core.Size())
	args := team.Args{A: width}
	row, err = split(core, split2DKind, args, core.Rank()/width, 0)
	if err != nil {
		return nil, nil, err
	}
	column, err = split(core, split2DKind, args, core.Rank()%width, 0)
	if err != nil {
		row.Free()
		return nil, nil, err
	}
	return row, column, nil
}

func split(parent *team.Team, kind *team.Kind, args team.Args, color, key int) (*Team, error) {
	parent.Begin(kind, nil, args, 0)
	defer parent.End()
	child, err := parent.Split(color, key)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoMemory, err)
	}
	return (*Team)(child), nil
}

// Free ends the caller's use of the team; teams split from it live on. It never
// blocks, and does nothing on nil. The world cannot be freed.
func (t *Team) Free() {
	if t == nil {
		return
	}
	core := t.checked("pgas: Free")
	if core.ID() == team.WorldID {
		panic("pgas: Free: the world team lasts until Finalize")
	}
	if core == process.pe.Load().node {
		panic("pgas: Free: the team that Shared returns lasts until Finalize")
	}
	core.Free()
}
