// Package pgas runs a job: several processes, called PEs, that execute one
// program and share a symmetric heap. They run on one machine, or on several
// if the program is built with -tags libfabric.
//
//	func main() {
//		pgas.Main(func(pe *pgas.PE) error {
//			inbox := pgas.New[int](pe)
//			inbox.On((pe.Rank() + 1) % pe.Size()).Put(100 + pe.Rank())
//			fmt.Println(pe.Rank(), "got", wait.Until(inbox, wait.NE, 0))
//			return nil
//		}, pgas.PEs(4))
//	}
//
// This package has start-up ([Main], [Init]), allocation ([New], [Make]),
// barriers, teams and locks. Package symheap has put and get, atomics and wait
// what their names say, and the packages below this one collectives, messages,
// files and tests.
//
// # Collective calls
//
// All members of a team must make its collective calls in the same order, one
// goroutine at a time. Allocation and [PE.Barrier] are the world team's. Members
// that make different calls end the job, with a report of who called what. All
// other calls are safe from any goroutine.
//
// # Errors
//
// Misuse panics. What the surroundings can cause is an error. A job fails as a
// whole: when one PE dies, all end, and the first cause is reported.
package pgas
