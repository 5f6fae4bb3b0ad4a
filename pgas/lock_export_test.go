package pgas

// Tail returns a number that changes when a goroutine joins the lock's queue.
func (l *Lock) Tail() uint64 { return l.home.Addr("Tail").tail.Load() }
