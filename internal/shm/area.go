// Package shm owns a job's shared memory, which is one nameless, sparse file. Having no
// name, it cannot be left behind, and only a process with its descriptor can attach.
//
// The file starts with the control area, through which the PEs and their supervisor
// coordinate. The heaps and arenas follow. The control words lie together because
// touching one word in each of a thousand heaps would cost a thousand sets of page tables.
//
// In a job of several nodes each has such a file, laid out for the whole job.
package shm

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/executable"
	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/profile"
)

// MaxPEs is the largest job.
const MaxPEs = groupsync.MaxMembers

const (
	magic = "goshmem\x00"

	// layoutVersion changes with any structure in shared memory, which TestLayout
	// enforces. Only magic and version keep their place for ever.
	layoutVersion = 12
)

// Layout returns the version of the shared structures, which all hosts of a job must have.
func Layout() int { return layoutVersion }

// Identity is the start of the file, which is checked before anything is mapped.
type Identity struct {
	magic       [8]byte
	version     uint32
	PEs         int
	Journalled  bool
	Interactive bool // the job's standard error is a terminal
}

// Header holds what exists once in a job.
type Header struct {
	Identity
	HeapSize, ArenaSize int               // each PE's reservation, set before Start by the host's first PE
	NodeHeapSize        int               // likewise, for the objects of which a node has one copy
	Cores               [16]atomic.Uint64 // the union of the PEs' affinity masks
	Executables         executable.Files  // of the host's PEs, added before Start
	Stall, Grace        atomic.Int64      // durations; see SetTimes
	InGrace             atomic.Bool       // a signal is ending the job
	placement
	Uplink  Uplink
	Abort   AbortRecord
	Parking park.Shared
}

// Area is the mapped control area. Its slices are indexed by PE.
type Area struct {
	File File // the control area's
	*Header
	Start *groupsync.Flags // the counter of the start-up barrier
	Waits []diag.WaitTable

	// Refresh brings the members and wait tables of other hosts' PEs up to date, if there are any.
	// It asks through the uplink, except in a process that serves one.
	Refresh func() Reach

	// The PEs of a node synchronise through these. They and the segments lie in Memory,
	// which is File except on a simulated node.
	Memory      File
	Eventcounts []park.EventcountTable
	World       []groupsync.Flags
	WorldNode   *groupsync.NodeFlags
	queues      []queues
	tablesAt    int // the offset of the first

	members     []member
	hostOf      []int32
	hostNames   []hostName // by host
	gatherSlots []gatherSlot
	journals    []byte
	region      *Region
	size        int
}

// CheckPEs refuses a job size that is out of range.
func CheckPEs(pes int) error {
	if pes < 1 || pes > MaxPEs {
		return fmt.Errorf("cannot run %d PEs: choose a number from 1 to %d", pes, MaxPEs)
	}
	return nil
}

// Create makes the shared file of a new job.
func Create(pes int, s config.Settings, interactive bool) (*Area, error) {
	if err := CheckPEs(pes); err != nil {
		return nil, err
	}
	file, err := CreateFile()
	if err != nil {
		return nil, err
	}
	id := Identity{[8]byte([]byte(magic)), layoutVersion, pes, s.Trace != "" || s.Profile, interactive}
	area := &Area{File: file, Memory: file}
	err = file.Grow(area.layOut(id, nil))
	if err == nil {
		// Attach uses pread, which on OpenBSD does not see stores to a mapping.
		_, err = file.WriteAt(mem.Bytes(mem.One(&id)), 0)
	}
	if err == nil {
		err = area.open(id)
	}
	if err != nil {
		_ = file.Close() // nothing in it is kept
		return nil, err
	}
	area.SetTimes(s)
	return area, nil
}

// Attach maps the control area of a file that Create made.
func Attach(file File) (*Area, error) {
	var id Identity
	if _, err := file.ReadAt(mem.Bytes(mem.One(&id)), 0); err != nil || string(id.magic[:]) != magic {
		return nil, errors.New("the inherited descriptor is not a job's shared memory: a wrapper between launcher and program must leave descriptors open")
	}
	if id.version != layoutVersion {
		return nil, fmt.Errorf("the job's shared memory has layout %d and this program knows layout %d: build launcher and program with the same version of goshmem",
			id.version, layoutVersion)
	}
	area := &Area{File: file, Memory: file}
	return area, area.open(id)
}

func (a *Area) open(id Identity) (err error) {
	a.size = a.layOut(id, nil)
	a.region, err = a.File.Map(0, a.size)
	if err == nil {
		a.layOut(id, a.region.Bytes)
		a.Refresh = a.Uplink.refresh
	}
	return err
}

// layOut points the fields into memory, unless that is nil, and returns their size.
func (a *Area) layOut(id Identity, memory []byte) (size int) {
	header := carve[Header](memory, &size, 1)
	start := carve[groupsync.Flags](memory, &size, 1)
	a.members = carve[member](memory, &size, id.PEs)
	a.hostOf = carve[int32](memory, &size, id.PEs)
	a.hostNames = carve[hostName](memory, &size, id.PEs)
	a.Waits = carve[diag.WaitTable](memory, &size, id.PEs)
	a.gatherSlots = carve[gatherSlot](memory, &size, id.PEs)
	if id.Journalled {
		a.journals = carve[byte](memory, &size, id.PEs*profile.JournalSize(id.PEs))
	}
	size = alloc.RoundUp(size, largestPage)
	a.tablesAt = size
	worldNode := carve[groupsync.NodeFlags](memory, &size, 1)
	a.queues = carve[queues](memory, &size, id.PEs)
	a.Eventcounts = carve[park.EventcountTable](memory, &size, id.PEs)
	a.World = carve[groupsync.Flags](memory, &size, id.PEs)
	if memory != nil {
		a.Header, a.Start, a.WorldNode = &header[0], &start[0], &worldNode[0]
	}
	return size
}

// carve takes n Ts from memory, after the bytes already used.
func carve[T any](memory []byte, used *int, n int) []T {
	start := *used
	*used = alloc.RoundUp(start+n*mem.Size[T](), alloc.Granule)
	if memory == nil {
		return nil
	}
	return mem.Slice[T](memory[start:])[:n:n]
}

// SetTimes publishes the stall and grace times, for the monitor and the supervisor.
func (a *Area) SetTimes(s config.Settings) {
	a.Stall.Store(int64(s.Stall))
	a.Grace.Store(int64(s.Grace))
}

// OrAll returns some PEs, or for nil all of the job's.
func (a *Area) OrAll(pes []int) []int {
	if pes == nil {
		for pe := range a.PEs {
			pes = append(pes, pe)
		}
	}
	return pes
}

// Bytes returns the whole control area, which starts at offset 0 of the file.
func (a *Area) Bytes() []byte { return a.region.Bytes }

// End returns the first offset in the file that is free for segments.
func (a *Area) End() int { return alloc.RoundUp(a.size, Align) }

// Close unmaps and closes the shared memory.
func (a *Area) Close() {
	a.region.Unmap()
	_ = a.File.Close() // nothing in it is kept
}
