package fileio

import (
	"io"
	"io/fs"
	"os"
	"syscall"
)

// Open is os.OpenFile, and also reports whether this call is known to have made the file.
func Open(name string, flag int, perm fs.FileMode) (f *os.File, created bool, err error) {
	if flag&os.O_CREATE != 0 {
		if f, err := os.OpenFile(name, flag|os.O_EXCL, perm); err == nil {
			return f, true, nil
		}
	}
	f, err = os.OpenFile(name, flag, perm)
	return f, false, err
}

// RemoveIfEmpty removes an open file, unless someone has written to it or taken its name.
func RemoveIfEmpty(f *os.File) error {
	opened, err := f.Stat()
	if err != nil {
		return err
	}
	if named, _ := os.Lstat(f.Name()); !os.SameFile(opened, named) || opened.Size() > 0 {
		return nil
	}
	return os.Remove(f.Name())
}

// LendAccess lets the caller's other processes open a file that it has just
// created. The creator's own descriptor works whatever the permissions are, but
// theirs need the owner's bits, which it sets until restore is called.
func LendAccess(f *os.File, flag int) (restore func() error, err error) {
	restore = func() error { return nil }
	info, err := f.Stat()
	if err != nil {
		return restore, err
	}
	needed := fs.FileMode(0o600)
	switch flag & syscall.O_ACCMODE {
	case os.O_RDONLY:
		needed = 0o400
	case os.O_WRONLY:
		needed = 0o200
	}
	mode, owner := info.Mode(), int(info.Sys().(*syscall.Stat_t).Uid)
	mayBeNew := flag&os.O_CREATE != 0 && mode.IsRegular() && info.Size() == 0 && owner == os.Geteuid()
	if !mayBeNew || mode&needed == needed {
		return restore, nil
	}
	if err := f.Chmod(mode | needed); err != nil {
		return restore, err
	}
	return func() error { return f.Chmod(mode) }, nil
}

// Size returns the length of a file, which for a block device stat does not give.
func Size(f *os.File) (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	if info.Mode().Type() == fs.ModeDevice {
		return f.Seek(0, io.SeekEnd) // nothing uses the descriptor's position
	}
	return info.Size(), nil
}

// Unsized reports whether a file has data though its size is 0, as /dev/zero and
// the files in /proc do.
func Unsized(f *os.File) bool {
	n, _ := f.ReadAt(make([]byte, 1), 0)
	size, err := Size(f) // after the read, in case a writer has just filled it
	return n > 0 && err == nil && size == 0
}
