package shm

import (
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
)

func TestAttachChecksIdentity(t *testing.T) {
	area, err := Create(3, config.Settings{}, false)
	if err != nil {
		t.Fatal(err)
	}
	defer area.Close()
	other, err := Attach(area.File)
	if err != nil || len(other.members) != 3 {
		t.Fatal("cannot attach: ", err)
	}
	other.region.Unmap()
	if info, err := area.File.Stat(); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others may open the file: %v, %v", info, err)
	}

	area.version++
	if _, err := Attach(area.File); err == nil || !strings.Contains(err.Error(), "same version") {
		t.Errorf("another layout gives %v", err)
	}
	area.magic[0]++
	if _, err := Attach(area.File); err == nil || !strings.Contains(err.Error(), "not a job's") {
		t.Errorf("another magic gives %v", err)
	}
}

func TestPEsShareNoCacheLine(t *testing.T) {
	for _, size := range []int{mem.Size[member](), mem.Size[park.EventcountTable](), mem.Size[groupsync.Flags]()} {
		if size%alloc.Granule != 0 {
			t.Errorf("a structure of %d bytes", size)
		}
	}
}
