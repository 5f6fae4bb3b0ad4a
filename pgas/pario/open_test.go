package pario_test

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"syscall"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pario"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

// inSharedDir runs body with all PEs in one empty directory.
func inSharedDir(t *testing.T, pes int, body func(*testing.T, *pgas.PE)) {
	t.Helper()
	pgastest.Run(t, pes, func(t *testing.T, pe *pgas.PE) {
		testkit.Must(t, os.Chdir(testkit.SharedDir(t, pe)))
		body(t, pe)
	})
}

// once runs f on PE 0 while the others wait.
func once(t *testing.T, pe *pgas.PE, f func() error) {
	t.Helper()
	pe.Barrier()
	if pe.Rank() == 0 {
		testkit.Must(t, f())
	}
	pe.Barrier()
}

// writeRanks has the members write "0", "1" and so on.
func writeRanks(t *testing.T, pe *pgas.PE, file *pario.File[byte]) {
	t.Helper()
	moved(t, 1, nil)(file.Ordered().Write([]byte{'0' + byte(pe.Rank())}))
}

func replace(t *testing.T, pe *pgas.PE, name string) {
	t.Helper()
	file, err := pario.Replace[byte](pe.World(), name)
	testkit.Must(t, err)
	writeRanks(t, pe, file)
	testkit.Must(t, file.Commit())
}

func stat(t *testing.T, name string) (mode fs.FileMode, owner, group uint32) {
	t.Helper()
	info, err := os.Lstat(name)
	testkit.Must(t, err)
	return info.Mode(), info.Sys().(*syscall.Stat_t).Uid, info.Sys().(*syscall.Stat_t).Gid
}

const nobody = 65534

// dropRoot makes the PE an ordinary user for the rest of the test.
func dropRoot(t *testing.T) {
	if os.Geteuid() == 0 {
		testkit.Must(t, errors.Join(os.Chmod(".", 0o777), syscall.Seteuid(nobody)))
		t.Cleanup(func() { testkit.Must(t, syscall.Seteuid(0)) })
	}
}

func TestOneNameForTwoFilesIsRefused(t *testing.T) {
	pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) {
		t.Chdir(t.TempDir())
		testkit.Must(t, os.WriteFile("out", []byte("old"), 0o666))
		for _, open := range []func(*pgas.Team, string) (*pario.File[byte], error){pario.Create[byte], pario.Open[byte], pario.Replace[byte]} {
			_, err := open(pe.World(), "out")
			if err == nil {
				t.Fatal("opened three files as one")
			}
			testkit.Contains(t, err.Error(), "PE 1", "a directory that all members share")
			onlyFile(t, ".", "out", "old")
		}
	})
}

func TestReplaceSurvivesChangedNames(t *testing.T) {
	inSharedDir(t, 2, func(t *testing.T, pe *pgas.PE) {
		once(t, pe, func() error { return errors.Join(os.Mkdir("before", 0o777), os.Mkdir("elsewhere", 0o777)) })
		kept, err := pario.Replace[byte](pe.World(), "before/kept")
		testkit.Must(t, err)
		dropped, err := pario.Replace[byte](pe.World(), "before/dropped")
		testkit.Must(t, err)
		once(t, pe, func() error { return os.Rename("before", "after") })
		testkit.Must(t, os.Chdir("elsewhere"))
		writeRanks(t, pe, kept)
		testkit.Must(t, errors.Join(kept.Commit(), dropped.Close()))
		onlyFile(t, "../after", "../after/kept", "01")
	})
}

func TestCreatingAFileThatForbidsAccess(t *testing.T) {
	inSharedDir(t, 3, func(t *testing.T, pe *pgas.PE) {
		dropRoot(t)
		for _, perm := range []fs.FileMode{0o444, 0} {
			file, err := pario.OpenFile[byte](pe.World(), perm.String(), os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
			testkit.Must(t, err)
			writeRanks(t, pe, file)
			testkit.Must(t, file.Close())
			mode, _, _ := stat(t, perm.String())
			testkit.Equal(t, "nothing beyond the permissions asked for", mode&^perm, 0)
		}
		_, err := pario.Create[byte](pe.World(), "-r--r--r--")
		testkit.Fails(t, err, fs.ErrPermission, "PE 0")
		onlyFile(t, ".", "-r--r--r--", "012")
		pe.Barrier() // or PE 0 makes its next draft while the others list the directory

		defer syscall.Umask(syscall.Umask(0o277))
		replace(t, pe, "masked")
		mode, _, _ := stat(t, "masked")
		testkit.Equal(t, "mode", mode, 0o400)
	})
}

func TestFilesWithoutASize(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		for _, name := range []string{"/dev/zero", "/proc/version"} {
			plain, err := os.Open(name)
			if err != nil {
				continue // not Linux
			}
			all, got := make([]byte, 4), make([]byte, 2)
			moved(t, 4, nil)(plain.Read(all))
			testkit.Must(t, plain.Close())
			file, err := pario.Open[byte](pe.World(), name)
			testkit.Must(t, err)
			moved(t, 2, nil)(file.Ordered().Read(got))
			testkit.Equal(t, "in order from "+name, got, all[2*pe.Rank():][:2])
			moved(t, 2, nil)(file.Shared().Read(got))
			file.SetView(0, pario.Strided(pe.Rank(), 1, 2))
			moved(t, 2, nil)(file.At(0).Together().Read(got))
			testkit.Equal(t, "interleaved from "+name, got, []byte{all[pe.Rank()], all[2+pe.Rank()]})
			testkit.Must(t, file.Close())
		}
		null, err := pario.Create[byte](pe.World(), os.DevNull)
		testkit.Must(t, err)
		writeRanks(t, pe, null)
		testkit.Must(t, null.Close())
	})
}

func TestReplaceFollowsDanglingLinks(t *testing.T) {
	inSharedDir(t, 2, func(t *testing.T, pe *pgas.PE) {
		once(t, pe, func() error {
			return errors.Join(os.MkdirAll("a/b", 0o777), os.Symlink("a/b", "b"), os.Symlink("b/second", "first"),
				os.Symlink("../new", "a/b/second"), os.Symlink("loop", "loop"))
		})
		replace(t, pe, "first")
		onlyFile(t, "a", "a/new", "01")
		mode, _, _ := stat(t, "first")
		testkit.Equal(t, "type", mode.Type(), fs.ModeSymlink)
		_, err := pario.Replace[byte](pe.World(), "loop")
		testkit.Fails(t, err, syscall.ELOOP)
		_, err = pario.Replace[byte](pe.World(), "a/")
		testkit.Contains(t, err.Error(), "only a regular file")
	})
}

func TestReplaceKeepsOwnership(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make another user's file")
	}
	inSharedDir(t, 2, func(t *testing.T, pe *pgas.PE) {
		const oldMode = fs.ModeSetgid | 0o674
		once(t, pe, func() error {
			return errors.Join(os.WriteFile("file", nil, 0o600), os.Chown("file", 1234, 5678), os.Chmod("file", oldMode))
		})
		replace(t, pe, "file")
		mode, owner, group := stat(t, "file")
		testkit.Equal(t, "as root", []any{mode, owner, group}, []any{oldMode, uint32(1234), uint32(5678)})
		dropRoot(t)
		replace(t, pe, "file")
		mode, _, _ = stat(t, "file")
		testkit.Equal(t, "in another group", mode, 0o644)
	})
}

func TestOffsetsOutOfRangeAreErrors(t *testing.T) {
	withFile(t, 2, func(t *testing.T, pe *pgas.PE, file *pario.File[int64]) {
		buf := []int64{1, 2}
		for _, view := range []pario.Layout{{}, pario.Strided(0, 1, 1<<30)} {
			file.SetView(0, view)
			for _, offset := range []int64{-1, math.MinInt64} {
				_, readErr := file.ReadAt(buf, offset)
				_, writeErr := file.WriteAt(buf, offset)
				testkit.Contains(t, readErr.Error(), "negative offset")
				testkit.Contains(t, writeErr.Error(), "negative offset")
			}
			for _, offset := range []int64{1 << 59, math.MaxInt64} {
				moved(t, 0, io.EOF)(file.ReadAt(buf, offset))
				moved(t, 0, syscall.EFBIG)(file.WriteAt(buf, offset))
				_, err := file.At(offset * int64(pe.Rank())).Together().Write(buf)
				testkit.Fails(t, err, syscall.EFBIG, "PE 1")
			}
			_, err := file.SeekShared(math.MaxInt64, io.SeekStart)
			testkit.Contains(t, err.Error(), "beyond any file")
			_, err = file.Seek(1<<59, io.SeekStart)
			testkit.Must(t, err)
			moved(t, 0, io.EOF)(file.Read(buf))
		}
	})
}
