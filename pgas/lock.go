package pgas

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/internal/rma"
)

// The lock is an MCS queue lock. Each goroutine that wants it swaps a node of its
// own PE's arena into the tail, links that behind its predecessor's, and waits
// for the grant to arrive in it. So a PE only writes to its peers, and only waits
// on its own memory.
//
// A PE's waiters are also in a private queue, in the same order. Only the first
// polls its node. The others are parked, and cost nothing until they are first.
//
// Unlock completes the writes to other nodes, and ends in an atomic on the tail or on
// the successor's node. That is a full fence, which the next holder reads, so it sees all
// that the one before wrote.

// Lock is a mutex for all goroutines of all PEs. It is first come, first served.
type Lock struct {
	pe   *PE
	home handle.Var[lockCell]   // only one PE's copy is used
	held atomic.Pointer[waiter] // while this PE holds the lock

	mu   sync.Mutex // makes joining the two queues one step
	last *waiter    // of the private queue, or nil
}

type lockCell struct {
	tail uint64 // the global offset of the last node, or 0 if the lock is free
	_    [120]byte

	holder uint64 // its PE plus 1, or 0; for reports
}

// lockNode is a place in the queue of a lock.
type lockNode struct {
	next    uint64 // the global offset of the successor's node, once it has linked itself
	granted uint64
	event   park.EventcountStorage
}

func lockNodeAt(j *job.Job, offset uint64) *lockNode {
	return mem.At[lockNode](j.Bytes(int(offset), mem.Size[lockNode]()))
}

// setWord writes a word of the node at a global offset, and wakes its owner.
func setWord(j *job.Job, offset uint64, word func(*lockNode) *uint64, value uint64) {
	node, owner := lockNodeAt(j, offset), j.Arena.Owner(int(offset))
	j.RMA.Apply(owner, word(node), rma.Atomic{Op: rma.Swap, Value: value})
	j.RMA.Notify(owner, node.event.Eventcount())
}

// await returns one of the caller's own node's words, once it is set.
func (n *lockNode) await(kind diag.WaitKind, word *uint64, describe func() string) uint64 {
	isSet := func() bool { return atomic.LoadUint64(word) != 0 }
	if !park.Spin(isSet) {
		park.Wait(kind, n.event.Eventcount(), isSet, describe)
	}
	return atomic.LoadUint64(word)
}

// waiter is the private side of a node.
type waiter struct {
	node    *lockNode
	offset  uint64
	behind  *waiter       // in the private queue
	isFirst chan struct{} // signalled when those ahead in the private queue have left it
}

// waiterPool holds a PE's idle waiters, for all its locks. Nodes stay nodes until
// Finalize, so a wake-up that comes after one was reused is merely spurious.
type waiterPool struct {
	mu   sync.Mutex
	idle []*waiter
}

func (p *waiterPool) get(j *job.Job) *waiter {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.idle); n > 0 {
		w := p.idle[n-1]
		p.idle = p.idle[:n-1]
		return w
	}
	block, err := j.Arena.Alloc(mem.Size[lockNode]())
	if err != nil {
		j.Fail(err.Error())
	}
	offset := uint64(block.Offset)
	return &waiter{node: lockNodeAt(j, offset), offset: offset, isFirst: make(chan struct{}, 1)}
}

func (p *waiterPool) put(w *waiter) {
	// The swap that next puts the node in a queue publishes these stores.
	w.node.next, w.node.granted = 0, 0
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
}

// NewLock is a collective call on the world that makes an unlocked Lock.
func NewLock(pe *PE) *Lock {
	const call = "pgas: NewLock"
	o := pe.mustAllocate(call, handle.Shape{Type: handle.TypeOf[lockCell](call), Len: 1, IsVar: true, Internal: true})
	return &Lock{pe: pe, home: handle.At[lockCell](o, o.Serial%pe.Size(), 0)}
}

// Lock blocks until the caller holds the lock.
func (l *Lock) Lock() {
	cell := l.home.Addr("pgas: Lock")
	call := profile.Begin("Lock")
	w := l.pe.waiters.get(l.pe.job)
	predecessor, isFirst := l.enqueue(cell, w)
	if predecessor != 0 {
		if call != nil {
			// The holder changes during a long wait, but the chain of predecessors always leads to it.
			call.Peer, call.Awaited = l.holder(cell), l.pe.job.Arena.Owner(int(predecessor))
		}
		setWord(l.pe.job, predecessor, func(n *lockNode) *uint64 { return &n.next }, w.offset)
		if !isFirst {
			<-w.isFirst
		}
		kind := diag.ForPeer
		if l.held.Load() != nil { // by another goroutine of this PE
			kind = diag.ForAnything
		}
		w.node.await(kind, &w.node.granted, func() string { return l.describe(cell) })
		l.dequeue(w)
		diag.NoteProgress()
	}
	l.take(cell, w)
	call.Finish()
}

// enqueue puts w in the lock's queue and, if it must wait, in the private one. It
// returns the node ahead of it or 0, and whether it is this PE's first waiter.
func (l *Lock) enqueue(cell *lockCell, w *waiter) (predecessor uint64, isFirst bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	predecessor, isFirst = l.exchange(&cell.tail, rma.Atomic{Op: rma.Swap, Value: w.offset}), l.last == nil
	if !isFirst {
		l.last.behind = w
	}
	if predecessor != 0 {
		l.last = w
	}
	return predecessor, isFirst
}

// dequeue takes the first waiter off the private queue, and has the next one poll.
func (l *Lock) dequeue(w *waiter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if w.behind == nil {
		l.last = nil
		return
	}
	w.behind.isFirst <- struct{}{}
	w.behind = nil
}

// TryLock takes the lock if it is free and nobody waits, and reports whether it did.
func (l *Lock) TryLock() bool {
	cell := l.home.Addr("pgas: TryLock")
	w := l.pe.waiters.get(l.pe.job)
	taken := l.replaceTail(cell, 0, w.offset)
	if taken {
		l.take(cell, w)
	} else {
		l.pe.waiters.put(w)
	}
	return taken
}

func (l *Lock) take(cell *lockCell, w *waiter) {
	mem.RaceAcquire()
	l.held.Store(w)
	l.pe.job.RMA.Apply(l.home.PE(), &cell.holder, rma.Atomic{Op: rma.Swap, Value: uint64(l.pe.Rank()) + 1})
}

// exchange is an atomic on a word of the home's cell.
func (l *Lock) exchange(word *uint64, a rma.Atomic) (old uint64) {
	return l.pe.job.RMA.Exchange(l.home.PE(), word, a)
}

func (l *Lock) replaceTail(cell *lockCell, old, tail uint64) (replaced bool) {
	return l.exchange(&cell.tail, rma.Atomic{Op: rma.CompareSwap, Compare: old, Value: tail}) == old
}

// Unlock completes the caller's writes, as Quiet does, and passes the lock on.
// Any goroutine of the PE that holds the lock may call it.
func (l *Lock) Unlock() {
	const call = "pgas: Unlock"
	cell := l.home.Addr(call)
	w := l.held.Swap(nil)
	if w == nil {
		panic(fmt.Sprintf("%s: PE %d does not hold the lock", call, l.pe.Rank()))
	}
	mem.RaceRelease()
	l.pe.job.RMA.Quiet()
	// From another node this may come after the next holder's entry, which it must not undo.
	l.pe.job.RMA.Apply(l.home.PE(), &cell.holder, rma.Atomic{Op: rma.CompareSwap, Compare: uint64(l.pe.Rank()) + 1})
	isFree := atomic.LoadUint64(&w.node.next) == 0 && l.replaceTail(cell, w.offset, 0)
	if !isFree {
		// A successor has swapped the tail, and links itself next if it has not yet.
		successor := w.node.await(diag.ForAnything, &w.node.next, func() string { return l.describe(cell) })
		setWord(l.pe.job, successor, func(n *lockNode) *uint64 { return &n.granted }, 1)
	}
	l.pe.waiters.put(w)
}

// Free ends the caller's use of the lock, as the function [Free] does an object's.
// It may take a round trip to another node, but waits for no other PE's call.
func (l *Lock) Free() {
	l.home.Addr("pgas: Free")
	// No write of ours may reach the cell once it is reused, which another goroutine's
	// barrier may bring about as soon as it is freed.
	l.pe.job.RMA.Settle(l.home.PE())
	Free(l.pe, l.home)
}

// holder returns the PE that holds the lock, or profile.None while it changes hands.
func (l *Lock) holder(cell *lockCell) int {
	return int(l.exchange(&cell.holder, rma.Atomic{Op: rma.Load})) - 1
}

func (l *Lock) describe(cell *lockCell) string {
	if holder := l.holder(cell); holder != profile.None {
		return fmt.Sprint("Lock, held by PE ", holder)
	}
	return "Lock, which is changing hands"
}
