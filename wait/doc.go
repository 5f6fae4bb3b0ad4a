// Package wait blocks until the caller's own copy of a symmetric variable meets a
// condition. A handle whose target is another PE panics; [Poll] is for those.
//
// Any write ends a wait: a put, an atomic, a signal, or a plain store through
// Direct. When a wait returns, or a test succeeds, all that the writer ordered
// before that write is visible.
//
// Waiting adapts by itself. It spins while each PE has a core, yields when PEs
// outnumber cores, and sleeps when the wait is long. Other goroutines and the
// garbage collector go on meanwhile. Where PEs outnumber cores, there is one exception:
// early in a wait, for 10 ms plus 2 ms for each PE, a timer or a goroutine started before
// pgas.Init may run a millisecond late, or 10 ms if it awaited a socket.
//
// A plain store wakes no sleeper, so it is noticed later: after at most a quarter of
// the time waited so far, between 1 ms and about 50 ms. All these times are longer
// in a job of many tens of PEs on a host.
package wait
