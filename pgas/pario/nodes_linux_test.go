package pario_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pario"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

// Each PE's thread gets a host name and a disk of its own. The disks are alike down to
// inode numbers and times, as on hosts that were cloned from one image.
func TestHostsThatShareNoDirectoryAreRefused(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		dir := testkit.SharedDir(t, pe)
		runtime.LockOSThread() // for good, so that the namespaces end with the goroutine
		if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWUTS); err != nil {
			t.Skip("cannot make namespaces: ", err)
		}
		testkit.Must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
		testkit.Must(t, errors.Join(unix.Sethostname(fmt.Append(nil, "host", pe.Rank())), unix.Mount("disk", dir, "tmpfs", 0, "")))
		defer func() { testkit.Must(t, unix.Unmount(dir, 0)) }()
		old, when := dir+"/old", time.Unix(1e9, 0)
		testkit.Must(t, errors.Join(os.WriteFile(old, []byte("old"), 0o666), os.Chtimes(old, when, when)))

		for _, name := range []string{old, dir + "/new"} {
			for _, open := range []func(*pgas.Team, string) (*pario.File[byte], error){pario.Create[byte], pario.Replace[byte]} {
				_, err := open(pe.World(), name)
				testkit.Contains(t, fmt.Sprint(err), "PE 1", "a directory that all members share")
				onlyFile(t, dir, old, "old")
				_, err = os.Stat(dir + "/new")
				testkit.Fails(t, err, fs.ErrNotExist)
			}
		}
	}, pgas.Simulate(2))
}
