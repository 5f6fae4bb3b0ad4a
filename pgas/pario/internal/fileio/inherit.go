package fileio

import (
	"io/fs"
	"os"
	"syscall"
)

// inheritOwnership gives a file the owner, group and mode of an old one. Only root
// can give a file away, so others keep as much as they may.
func inheritOwnership(f *os.File, old fs.FileInfo) error {
	stat, mode := old.Sys().(*syscall.Stat_t), old.Mode()
	if f.Chown(int(stat.Uid), -1) != nil {
		mode &^= fs.ModeSetuid
	}
	if f.Chown(-1, int(stat.Gid)) != nil {
		// The file's group is now another, which must gain nothing over everyone else.
		groupOnly := 0o070 &^ (mode << 3)
		mode &^= fs.ModeSetgid | groupOnly
	}
	return f.Chmod(mode) // last, since Chown clears the set-ID bits
}
