package fileio

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/testkit"
)

// nfsFlock is flock as NFS has it: a lock needs the matching access.
func nfsFlock(fd, how int) error {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	access := flags & unix.O_ACCMODE
	if err != nil || how&unix.LOCK_EX != 0 && access == unix.O_RDONLY || how&unix.LOCK_SH != 0 && access == unix.O_WRONLY {
		return unix.EBADF
	}
	return unix.Flock(fd, how)
}

func TestAbandonedDraftsAreRemovedUnderNFSRules(t *testing.T) {
	flock = nfsFlock
	defer func() { flock = unix.Flock }()
	dir := t.TempDir()
	var drafts [3]*Draft
	for i := range drafts {
		var err error
		drafts[i], err = NewDraft(dir + "/file")
		testkit.Must(t, err)
		if i == 1 {
			testkit.Must(t, drafts[i].Close()) // as a killed job would
		}
	}
	left, _ := os.ReadDir(dir)
	testkit.Equal(t, "drafts", len(left), 2)
	testkit.Must(t, errors.Join(drafts[0].Commit(), drafts[0].Close(), drafts[2].Commit(), drafts[2].Close()))
}
