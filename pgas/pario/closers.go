package pario

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
)

// Close starts with a barrier of its own, a combining tree of two levels. A sync step
// could not be given up, and would end the job as a mismatch if the others were in
// another call on this file.
//
// Members count themselves on their node, and each node's last counts it at the root.
// Whoever completes that count, or spoils it first, tells every node the outcome.

// The outcomes. 0 is none yet.
const (
	allArrived = iota + 1
	deadlocked
)

// spoilt, stored in closingNodes, keeps the count from completing.
const spoilt = math.MaxUint32

// awaitClosers blocks until all members are in Close, or the job is deadlocked.
func (f *file) awaitClosers() error {
	t := f.team.Check("pario: Close")
	node := t.NodeOf(t.Rank())
	here := f.shared[node]
	arrived := int(atomic.AddUint64(&here.closers, 1))
	if arrived == len(t.Nodes()[node].Members) {
		before := f.atRoot(&f.root().closingNodes, rma.Atomic{Op: rma.Add, Value: 1})
		if before+1 == len(t.Nodes()) {
			f.announce(allArrived)
		}
	}
	decided := func() bool { return atomic.LoadUint64(&here.outcome) != 0 }
	if arrived == 1 && !decided() {
		defer t.Job().OnDeadlock(f.electDetector, f.giveUp)()
	}
	describe := func() string { return fmt.Sprintf("pario.Close(%q)", f.name) }
	park.Wait(diag.InCollective, here.closeEvent.Eventcount(), decided, describe)
	if atomic.LoadUint64(&here.outcome) == allArrived {
		return nil
	}
	report := make([]byte, len(here.report))
	t.Job().RMA.Read(t.WorldRank(0), report, f.root().report[:])
	return f.failure("close", t.Job().Rank, fmt.Errorf(
		"deadlock: some members are in Close and the others wait elsewhere: look for a PE that returned early or skipped a call\n%s", mem.Text(report)))
}

// electDetector returns true on the first member that calls it.
func (f *file) electDetector() bool {
	return f.atRoot(&f.root().hasDetector, rma.Atomic{Op: rma.Swap, Value: 1}) == 0
}

// giveUp ends the barrier with a deadlock, unless it has just completed. It makes the
// report first, while all PEs are still in their waits.
func (f *file) giveUp() {
	j, root := f.team.Job(), f.root()
	report := make([]byte, len(root.report))
	mem.SetText(report, j.Area.Table(nil))
	j.RMA.Write(f.team.WorldRank(0), root.report[:], report)
	arrived := f.atRoot(&root.closingNodes, rma.Atomic{Op: rma.Swap, Value: spoilt})
	if arrived < len(f.shared) {
		f.announce(deadlocked)
	}
}

func (f *file) announce(outcome uint64) {
	e, leaders := f.team.Job().RMA, []int{}
	for i, node := range f.team.Nodes() {
		leaders = append(leaders, node.Leader)
		e.Apply(node.Leader, &f.shared[i].outcome, rma.Atomic{Op: rma.Swap, Value: outcome})
		e.Notify(node.Leader, f.shared[i].closeEvent.Eventcount())
	}
	// A node may see the outcome before its notification, which must not land in freed state.
	e.Settle(leaders...)
}
