package fileio

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Draft is a temporary file that will replace another by an atomic rename. Its creator
// holds a lock on it, which tells it apart from a draft that a killed job left behind.
// It holds its directory open, so it survives a change of the working directory or of
// the directory's name.
type Draft struct {
	File  *os.File
	Token string // the random part of its name

	dir    *os.Root
	target string      // within dir
	old    fs.FileInfo // the target as last seen, or nil
}

const tokenSize = 12

// flock is replaced by a test that holds it to the rules of NFS.
var flock = unix.Flock

// NewDraft makes an empty draft beside a file, and removes abandoned ones.
func NewDraft(name string) (*Draft, error) {
	d, err := locate(name)
	if err != nil {
		return nil, err
	}
	if err := d.create(); err != nil {
		return nil, errors.Join(err, d.dir.Close())
	}
	return d, nil
}

// OpenDraft opens a draft that another process has made.
func OpenDraft(name, token string) (*Draft, error) {
	d, err := locate(name)
	if err != nil {
		return nil, err
	}
	d.Token = token
	d.File, err = d.dir.OpenFile(d.name(), os.O_RDWR, 0)
	if err != nil {
		return nil, errors.Join(err, d.dir.Close())
	}
	return d, nil
}

// locate follows symbolic links as open does, to a file that need not exist.
// It never cleans a path, since ".." after a link is not the link's parent.
func locate(name string) (*Draft, error) {
	const mostLinks = 40 // as in Linux
	for range mostLinks + 1 {
		dir, base := filepath.Split(name)
		link, err := os.Readlink(name)
		switch {
		case name == "":
			return nil, syscall.ENOENT
		case err != nil:
			root, err := os.OpenRoot(dir + ".")
			return &Draft{dir: root, target: base}, err
		case filepath.IsAbs(link):
			name = link
		default:
			name = dir + link
		}
	}
	return nil, syscall.ELOOP
}

func (d *Draft) prefix() string {
	const longestBase = 200 // leaves room within NAME_MAX
	return "." + d.target[:min(len(d.target), longestBase)] + ".draft-"
}

func (d *Draft) name() string { return d.prefix() + d.Token }

// statTarget updates d.old, unless the target is absent.
func (d *Draft) statTarget() error {
	old, err := d.dir.Lstat("./" + d.target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return errors.New("only a regular file can be replaced")
	}
	d.old = old
	return nil
}

func (d *Draft) create() (err error) {
	if err := d.statTarget(); err != nil {
		return err
	}
	d.removeAbandoned()
	perm := fs.FileMode(0o666)
	if d.old != nil {
		perm = 0o600 // until Commit, since the old file may be private
	}
	for {
		d.Token = rand.Text()[:tokenSize]
		d.File, err = d.dir.OpenFile(d.name(), os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
		if err != nil {
			return err
		}
		_ = flock(int(d.File.Fd()), unix.LOCK_EX) // where locks do not work, nothing counts as abandoned either
		if _, err := d.dir.Lstat(d.name()); !errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		_ = d.File.Close() // another job took it for abandoned before it was locked
	}
}

// removeAbandoned ignores errors: a leftover costs only space. It probes with a
// shared lock, which on NFS needs no descriptor that is open for writing.
func (d *Draft) removeAbandoned() {
	entries, _ := fs.ReadDir(d.dir.FS(), ".")
	for _, entry := range entries {
		token, ok := strings.CutPrefix(entry.Name(), d.prefix())
		if !ok || len(token) != tokenSize || !entry.Type().IsRegular() {
			continue
		}
		if file, err := d.dir.Open(entry.Name()); err == nil {
			if flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil {
				_ = d.dir.Remove(entry.Name())
			}
			_ = file.Close()
		}
	}
}

// Commit gives the draft its target's attributes and name. The data is on disk
// before the name changes, and the name before Commit returns.
func (d *Draft) Commit() error {
	if err := d.inherit(); err != nil {
		return err
	}
	if err := d.File.Sync(); err != nil {
		return err
	}
	if err := d.dir.Rename(d.name(), d.target); err != nil {
		return err
	}
	dir, err := d.dir.Open(".")
	if err != nil {
		return err
	}
	err = dir.Sync()
	if errors.Is(err, syscall.EINVAL) {
		err = nil // this file system does not sync directories
	}
	return errors.Join(err, dir.Close())
}

func (d *Draft) inherit() error {
	if err := d.statTarget(); err != nil || d.old == nil {
		return err
	}
	if old, err := d.dir.Open(d.target); err == nil {
		if err := errors.Join(inheritAttributes(d.File, old), old.Close()); err != nil {
			return err
		}
	}
	return inheritOwnership(d.File, d.old)
}

// Discard removes the draft, unless it was committed or removed already.
func (d *Draft) Discard() error {
	if err := d.dir.Remove(d.name()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Close closes the draft and its directory.
func (d *Draft) Close() error { return errors.Join(d.File.Close(), d.dir.Close()) }
