package team

import (
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
)

// CloseBarrier starts a collective Close, which programs defer. A PE that is returning an
// error must get to report it, so this barrier gives up on a deadlock. A sync step could
// not, and would end the job as a mismatch if the others were in another call on its team.
//
// It is a combining tree of two levels, and serves once. Members count themselves on their
// node, and each node's last counts it at the root. Whoever completes that count, or spoils
// it first, tells every node the outcome.
type CloseBarrier struct {
	job    *job.Job
	nodes  []groupsync.Node
	states []*closeState // by node, in its leader's arena; the first is the root's
	here   int           // the caller's node
	block  alloc.Block   // on a leader
}

type closeState struct {
	// For the members on this node.
	closers uint64
	outcome uint64
	event   park.EventcountStorage

	// For all members. Only the root's are used.
	closingNodes uint64
	hasDetector  uint64
	report       [4 << 10]byte // of a deadlock
}

// The outcomes. 0 is none yet.
const (
	allArrived = iota + 1
	deadlocked
)

// spoilt, stored in closingNodes, keeps the count from completing.
const spoilt = math.MaxUint32

// NewCloseBarrier is a sync step of a call that has begun. It fails on all members or none.
func (t *Team) NewCloseBarrier() (*CloseBarrier, error) {
	b := &CloseBarrier{job: t.job, nodes: t.Nodes(), here: t.NodeOf(t.rank)}
	var err error
	if t.Neighbours()[0] == t.rank {
		b.block, err = t.job.Arena.Alloc(mem.Size[closeState]())
	}
	if err := t.sharePlacement(placement{b.block, err != nil}); err != nil {
		b.Free()
		return nil, err
	}
	for _, node := range b.nodes {
		state := PayloadOf[placement](t, node.Members[0]).state
		b.states = append(b.states, mem.At[closeState](t.job.Bytes(state.Offset, state.Size)))
	}
	return b, nil
}

// Free must follow a sync step that all members took after their Await, if they called that.
func (b *CloseBarrier) Free() { b.job.Arena.Free(b.block) }

// Await blocks until all members have called it, or returns an error if the job is deadlocked.
func (b *CloseBarrier) Await(describe func() string) error {
	here, root := b.states[b.here], b.states[0]
	arrived := int(atomic.AddUint64(&here.closers, 1))
	if arrived == len(b.nodes[b.here].Members) {
		before := b.atRoot(&root.closingNodes, rma.Atomic{Op: rma.Add, Value: 1})
		if before+1 == len(b.nodes) {
			b.announce(allArrived)
		}
	}
	decided := func() bool { return atomic.LoadUint64(&here.outcome) != 0 }
	if arrived == 1 && !decided() {
		defer b.job.OnDeadlock(b.electDetector, b.giveUp)()
	}
	park.Wait(diag.InCollective, here.event.Eventcount(), decided, describe)
	if atomic.LoadUint64(&here.outcome) == allArrived {
		return nil
	}
	report := make([]byte, len(root.report))
	b.job.RMA.Get(report, rma.Ordered(b.nodes[0].Leader, root.report[:]))
	return fmt.Errorf("deadlock: some members are in Close and the others wait elsewhere: look for a PE that returned early or skipped a call\n%s",
		mem.Text(report))
}

// atRoot applies an atomic to a word of the root's state, and returns the old value.
func (b *CloseBarrier) atRoot(word *uint64, a rma.Atomic) int {
	return int(b.job.RMA.Exchange(b.nodes[0].Leader, word, a))
}

// electDetector returns true on the first member that calls it.
func (b *CloseBarrier) electDetector() bool {
	return b.atRoot(&b.states[0].hasDetector, rma.Atomic{Op: rma.Swap, Value: 1}) == 0
}

// giveUp ends the barrier with a deadlock, unless it has just completed. It makes the
// report first, while all PEs are still in their waits.
func (b *CloseBarrier) giveUp() {
	root := b.states[0]
	report := make([]byte, len(root.report))
	mem.SetText(report, b.job.Where())
	b.job.RMA.Put(rma.Ordered(b.nodes[0].Leader, root.report[:]), report)
	arrived := b.atRoot(&root.closingNodes, rma.Atomic{Op: rma.Swap, Value: spoilt})
	if arrived < len(b.nodes) {
		b.announce(deadlocked)
	}
}

func (b *CloseBarrier) announce(outcome uint64) {
	e, leaders := b.job.RMA, []int{}
	for i, node := range b.nodes {
		leaders = append(leaders, node.Leader)
		e.Apply(node.Leader, &b.states[i].outcome, rma.Atomic{Op: rma.Swap, Value: outcome})
		e.Notify(node.Leader, b.states[i].event.Eventcount())
	}
	// A node may see the outcome before its notification, which must not land in freed state.
	e.Settle(leaders...)
}

const maxPanicDelay = time.Second

// CloseDuringPanic runs a collective Close among a panic's deferred calls, and delays
// the panic only briefly. If that is not enough, it goes on in the background.
func CloseDuringPanic(run func() error) error {
	result := make(chan error, 1)
	go func() { result <- run() }()
	select {
	case err := <-result:
		return err
	case <-time.After(maxPanicDelay):
		return nil // a caller that exits on an error would hide its panic
	}
}
