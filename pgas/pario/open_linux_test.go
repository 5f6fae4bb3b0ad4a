package pario_test

import (
	"os"
	"regexp"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pario"
)

func TestReplaceKeepsAttributes(t *testing.T) {
	// Version 2; then the owner, user 1234, the group, the mask and others.
	const acl = "\x02\x00\x00\x00" + "\x01\x00\x04\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\xd2\x04\x00\x00" +
		"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
	inSharedDir(t, 1, func(t *testing.T, pe *pgas.PE) {
		dropRoot(t)
		attributes := [][2]string{{"user.run", "7"}, {"system.posix_acl_access", acl}}
		testkit.Must(t, os.WriteFile("file", nil, 0o600))
		for _, a := range attributes {
			if err := unix.Setxattr("file", a[0], []byte(a[1]), 0); err != nil {
				t.Skipf("cannot set %s here: %v", a[0], err)
			}
		}
		replace(t, pe, "file")
		for _, a := range attributes {
			value := make([]byte, 100)
			n, err := unix.Getxattr("file", a[0], value)
			testkit.Must(t, err)
			testkit.Equal(t, a[0], string(value[:n]), a[1])
		}
	})
}

func TestDirectAccessStaysAligned(t *testing.T) {
	inSharedDir(t, 3, func(t *testing.T, pe *pgas.PE) {
		page := os.Getpagesize()
		file, err := pario.OpenFile[byte](pe.World(), "file", os.O_RDWR|os.O_CREATE|unix.O_DIRECT, 0o666)
		if err != nil {
			t.Skip("no O_DIRECT here: ", err)
		}
		aligned, err := unix.Mmap(-1, 0, 2*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		testkit.Must(t, err)
		file.SetView(0, pario.Strided(pe.Rank()*page, page, 4*page))
		moved(t, 2*page, nil)(file.At(0).Together().Write(aligned))
		testkit.Must(t, file.Close())
	})
}

func TestOpenAddsFewPageTablesToASplit(t *testing.T) {
	if mem.RaceEnabled {
		t.Skip("the race detector has page tables of its own")
	}
	inSharedDir(t, 32, func(t *testing.T, pe *pgas.PE) {
		pageTables := func() int {
			status, err := os.ReadFile("/proc/self/status")
			testkit.Must(t, err)
			kib, _ := strconv.Atoi(string(regexp.MustCompile(`VmPTE:\s*(\d+)`).FindSubmatch(status)[1]))
			return kib
		}
		_, err := pe.World().Split(0, 0)
		testkit.Must(t, err)
		before := pageTables()
		file, err := pario.Create[byte](pe.World(), "file")
		testkit.Must(t, err)
		testkit.Must(t, file.Close())
		added := collective.ReduceValue(pe.World(), collective.Sum, pageTables()-before) / pe.Size()
		if added > 64 { // a word in each peer's segment would take 256
			t.Fatalf("Open and Close added %d KiB of page tables a PE", added)
		}
	})
}
