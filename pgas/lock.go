package pgas

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/elem"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/observe"
	"github.com/goshmem/goshmem/internal/race"
	"github.com/goshmem/goshmem/internal/sleep"
)

// Lock is a mutex for all goroutines of all PEs. It is first come, first served.
type Lock struct {
	pe     *PE
	cells  handle.Var[lockCell]
	home   int           // the PE whose cell hands out tickets
	ticket atomic.Uint64 // the holder's ticket plus 1, while this PE holds the lock
}

// The lock is a ticket lock whose "now serving" sign is spread over the PEs:
// ticket t is served in the cell of PE t mod N. So each waiter watches a cache
// line of its own, and Unlock wakes only the next.
//
// Unlock's store to serving is a full fence that the next holder's load reads,
// so each holder sees all that the one before wrote.
type lockCell struct {
	next atomic.Uint64 // the next ticket, in the home cell
	_    [120]byte

	serving atomic.Uint64
	holder  atomic.Int64 // the PE that holds that ticket plus 1, or 0; for reports
	gate    sleep.Gate
}

// NewLock is a collective call on the world that makes an unlocked Lock.
func NewLock(pe *PE) *Lock {
	const call = "pgas: NewLock"
	o := pe.mustAllocate(call, handle.Shape{Type: elem.Of[lockCell](call), Len: 1, IsVar: true, Internal: true})
	return &Lock{pe: pe, cells: handle.At[lockCell](o, pe.Rank(), 0), home: o.Serial % pe.Size()}
}

func (l *Lock) cell(call string, ticket uint64) *lockCell {
	l.cells.Addr(call)
	return l.cells.On(int(ticket % uint64(l.pe.Size()))).Addr(call)
}

// Lock blocks until the caller holds the lock.
func (l *Lock) Lock() {
	const call = "pgas: Lock"
	start, holder := observe.Start(), observe.None
	ticket := l.cell(call, uint64(l.home)).next.Add(1) - 1
	cell := l.cell(call, ticket)
	served := func() bool { return cell.serving.Load() == ticket }
	if start != 0 && !served() {
		holder = l.holder()
	}
	if !sleep.Spin(served) {
		_ = sleep.Until(context.Background(), cell.gate.Bell(), served, l.describe) // never cancelled
	}
	l.take(cell, ticket)
	observe.Emit(observe.Event{Kind: "Lock", Team: observe.None, Peer: holder, Start: start})
}

// TryLock takes the lock if it is free and nobody waits, and reports whether it did.
func (l *Lock) TryLock() bool {
	const call = "pgas: TryLock"
	next := &l.cell(call, uint64(l.home)).next
	ticket := next.Load()
	cell := l.cell(call, ticket)
	if cell.serving.Load() != ticket || !next.CompareAndSwap(ticket, ticket+1) {
		return false
	}
	l.take(cell, ticket)
	return true
}

func (l *Lock) take(cell *lockCell, ticket uint64) {
	race.Acquire()
	cell.holder.Store(int64(l.pe.Rank()) + 1)
	l.ticket.Store(ticket + 1)
}

// Unlock completes the caller's writes, as Quiet does, and passes the lock on.
// Any goroutine of the PE that holds the lock may call it.
func (l *Lock) Unlock() {
	const call = "pgas: Unlock"
	l.cell(call, 0)
	next := l.ticket.Swap(0)
	if next == 0 {
		panic(fmt.Sprintf("%s: PE %d does not hold the lock", call, l.pe.Rank()))
	}
	race.Release()
	l.cell(call, next-1).holder.Store(0)
	cell := l.cell(call, next)
	cell.serving.Store(next)
	cell.gate.Bell().Ring()
}

// Free ends the caller's use of the lock, as the function [Free] does an object's.
func (l *Lock) Free() { Free(l.pe, l.cells) }

// holder returns the PE that holds the lock, or -1 while it changes hands.
func (l *Lock) holder() int {
	for pe := range l.pe.Size() {
		if holder := l.cell("pgas: Lock", uint64(pe)).holder.Load(); holder != 0 {
			return int(holder) - 1
		}
	}
	return observe.None
}

func (l *Lock) describe() string {
	if holder := l.holder(); holder != observe.None {
		return fmt.Sprint("Lock, held by PE ", holder)
	}
	return "Lock, which is changing hands"
}
