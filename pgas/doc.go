// Package pgas runs a job: several processes, called PEs, that execute one
// program. Each has a copy of every object in the symmetric heap, and can read
// and write the others' copies. They run on one machine, or on several if the
// program is built with -tags libfabric. PEs that share memory form a node.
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
// barriers, teams and locks. The rest is in these packages:
//
//	symheap          put and get: the methods of Var and Array
//	atomics          atomic operations on any PE's copy
//	wait             waiting until a variable meets a condition
//	barrier          barriers with separate arrival and wait
//	pgas/collective  reductions, broadcasts and all-to-alls
//	pgas/dist        distributed arrays, grids, mailboxes, maps and services; sorting
//	pgas/npy         NumPy files
//	pgas/msg         messages, as in MPI
//	pgas/pario       parallel file I/O
//	pgas/pgastest    tests that run on several PEs
//
// # Collective calls
//
// All members of a team must make its collective calls in the same order, one
// goroutine at a time. Allocation and [PE.Barrier] are collective calls of the
// world, the team of all PEs. Members that make different calls end the job, with
// a report of who called what. This package's other calls are safe from any goroutine.
//
// # Errors
//
// Misuse panics. A failure that a correct program can meet, such as a lack of
// memory, is an error. A job fails as a whole: when one PE dies, all end, and
// the first cause is reported.
package pgas
