package pario

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas/pario/internal/fileio"
)

// File is a file of Ts that the members of a team have opened together. A
// File[byte] is an io.ReadWriteSeeker, io.ReaderAt and io.WriterAt.
type File[T any] struct{ *file }

// file is the part of a File that deals in bytes. File points to it, and so stays comparable.
type file struct {
	name  string
	typ   *handle.Type
	team  *team.Team // the file's own, so that its calls can run beside the program's
	os    *os.File
	draft *fileio.Draft // if the file replaces another

	allowsTwoPhase bool // it is not a character device, and needs no alignment
	writable       bool
	closing        *team.CloseBarrier
	pointer        *uint64      // the shared one, on rank 0; unless that is on this node, only rma can reach it
	pointerBlock   alloc.Block  // on rank 0
	seenSize       atomic.Int64 // in bytes, when a read last looked
	accesses       sync.WaitGroup
	finished       chan struct{} // closed when Close or Commit has done its work

	mu             sync.Mutex
	closed         bool
	view           *pattern
	own            int // the PE's own pointer
	cycleSize      int
	lastCollective chan struct{}         // closed when the latest collective call has ended
	writeErr       error                 // of the first write that failed
	unchecked      map[*Request]struct{} // started writes that may fail without anyone knowing
}

var syncKind = team.NewKind("pario.Sync")

// Sync is a collective call that puts all members' completed writes on disk.
func (f *File[T]) Sync() error {
	return f.runCollective("sync", syncKind, team.Args{}, func() (err error) {
		f.team.Step()
		if leads(f.team) { // a node's members share its page cache
			err = f.os.Sync()
		}
		return f.agree(f.team, "sync", err)
	})
}
