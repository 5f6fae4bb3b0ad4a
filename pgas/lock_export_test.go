package pgas

import "github.com/goshmem/goshmem/internal/rma"

// Tail returns a number that changes when a goroutine joins the lock's queue.
func (l *Lock) Tail() uint64 { return l.exchange(&l.home.Addr("Tail").tail, rma.Atomic{Op: rma.Load}) }
