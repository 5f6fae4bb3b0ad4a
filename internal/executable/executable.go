// Package executable tells whether two processes run the same build of a program.
//
// Processes of one host that run the same [File] do. For any others, [Read] makes a
// [Digest] of the code and data that are loaded, which leaves out all that differs between
// builds of the same source: symbols, debug information, build IDs and search paths.
package executable

import (
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"
)

// Name is the last element of the path by which the program was started. The name of
// its file would not do: a link may lead to prog-1.2 on one host, and prog-1.3 on another.
var Name = func() string {
	if len(os.Args) == 0 { // as in a C library, under some loaders
		return ""
	}
	return filepath.Base(os.Args[0])
}()

// IsInterpreter is set if the executable loaded the C library by dlopen, as Python does. It
// then has no symmetric statics, and its build says nothing about the program's.
var IsInterpreter bool

// File identifies a file on one host.
type File struct {
	device, inode  uint64
	size, modified int64
}

// Own returns the file that this process runs, or the zero File if it cannot be found.
func Own() File {
	f, err := Open()
	if err != nil {
		return File{}
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return File{}
	}
	stat := info.Sys().(*syscall.Stat_t)
	return File{uint64(stat.Dev), stat.Ino, info.Size(), info.ModTime().UnixNano()} //nolint:unconvert // Dev's type varies
}

// Files tells whether the processes that share it all run one file. It starts zeroed.
type Files struct {
	ones, zeros atomic.Uint64 // the bits that are set, and clear, in the hash of any
}

// AddOwn adds the file that this process runs.
func (f *Files) AddOwn() {
	sum := fnv.New64a() // a checksum's tables take 0.2 ms to make, and every PE comes here
	_, _ = fmt.Fprint(sum, Own())
	hash := sum.Sum64()
	f.ones.Or(hash)
	f.zeros.Or(^hash)
}

// One reports whether all that were added are the same.
func (f *Files) One() bool { return f.ones.Load()&f.zeros.Load() == 0 }

// Open opens the file that this process runs. On Linux that is right even if its
// name now belongs to a newer build.
func Open() (*os.File, error) {
	if runtime.GOOS == "linux" {
		return os.Open("/proc/self/exe")
	}
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}
