// Package pario lets the members of a team read and write one file, as MPI-IO does.
//
// A [File] holds raw little-endian elements and nothing else, whatever the number
// of PEs that wrote it, so numpy.fromfile reads it. Each member sees it through a
// view (see [File.SetView]); offsets, pointers and counts are in elements of that view.
//
// For text, [OpenLines] gives each member a run of whole lines.
//
// # Accesses
//
// An [Access] is put together from three choices:
//
//	where    f.At(offset), f.Own(), f.Shared() or f.Ordered()
//	who      independent, or collective with .Together()
//	when     Read and Write block; StartRead and StartWrite return a Request
//
// as in f.At(0).Together().Write(block). Where members' views interleave finely,
// Together is far faster: it uses two-phase I/O, which sorts the pieces in a bounded
// buffer in shared memory, so that the file gets long contiguous runs. Bytes outside
// the views are never written.
//
// # Errors
//
// Counts are the elements really moved. A collective call that fails on any member
// returns the same error on all, which errors.Is sees through. At the end of the
// file an independent read returns io.EOF, and a collective one an error that
// is io.ErrUnexpectedEOF. Misuse panics.
//
// The end of the job closes the files that are still open, with a warning that
// names each. Started writes finish, and their errors fail the job. A replacement
// that was neither committed nor closed is thrown away, and fails the job too. A job that
// fails waits for no write, and its report names the files that the failing PE had open
// for writing.
//
// # Order
//
// What one member has written, others on its host can read after any barrier or
// collective call. A file's collective calls, blocking or not, run in the order they
// are made, which must be the same on all members. Independent accesses are safe
// from any goroutine. Where writes that overlap run at the same time, each byte
// may come from any of them.
//
// # Several hosts
//
// The file must be on a file system that the members' hosts share. Writes, and the
// size that they give the file, reach other hosts after Sync or Close. A reader whose
// host has cached the old contents may also need to open the file again, as on NFS.
//
// Linux's NFS client may write back a whole page of which it changed only a part, and so
// undo what another host wrote there. Where hosts' writes meet inside a page, mount
// with noalignwrite, or open the file with os.O_SYNC.
package pario
