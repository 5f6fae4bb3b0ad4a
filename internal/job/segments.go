package job

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/goshmem/goshmem/internal/machine"
	"github.com/goshmem/goshmem/internal/mapping"
	"github.com/goshmem/goshmem/internal/settings"
)

const (
	// MaxHeapSize is what the offset in a Ref can reach.
	MaxHeapSize = 1 << 40

	minHeapSize  = 2 << 30  // reserved even where memory could not fill it
	arenaSize    = 2 << 30  // room for the staging areas of a thousand teams
	addressSpace = 32 << 40 // a quarter of a process's on amd64
)

// reserve chooses the size of the segments, on PE 0, and maps them.
func (j *Job) reserve(heapSize int) error {
	// Every PE holds every object, so no heap can fill more than its share.
	share := machine.TotalMemory() / j.Size
	wanted, needed := min(max(2*share, minHeapSize), MaxHeapSize), max(min(heapSize, share, MaxHeapSize), mapping.Align)

	// Half of `ulimit -v` is left to the Go heap, unless the user asks for more.
	space := machine.AddressSpace()
	space = max(space/2, min(space-space/8, (needed+needed/4+2*mapping.Align)*j.Size))
	budget := min(space, machine.FileSize()-j.Area.End(), addressSpace)
	for ; ; budget /= 2 {
		segment := budget / j.Size
		j.Area.ArenaSize = max(roundDown(min(segment/8, arenaSize)), mapping.Align)
		j.Area.HeapSize = roundDown(min(segment-j.Area.ArenaSize, wanted))
		if j.Area.HeapSize < needed {
			return fmt.Errorf("%d PEs with heaps of %s do not fit in the %s that can be mapped: raise `ulimit -v` and `ulimit -f`, or use fewer PEs or a smaller %s",
				j.Size, settings.FormatSize(needed), settings.FormatSize(max(budget, 0)), settings.HeapSizeVar)
		}
		err := j.mapSegments()
		if err == nil {
			return j.Area.File.Grow(j.Area.End() + j.Size*j.Stride)
		}
		if !errors.Is(err, syscall.ENOMEM) { // or else the kernel's address space is smaller
			return err
		}
	}
}

func roundDown(size int) int { return size &^ (mapping.Align - 1) }

func (j *Job) mapSegments() (err error) {
	j.Stride = j.Area.HeapSize + j.Area.ArenaSize
	j.Segments, err = j.Area.File.Map(j.Area.End(), j.Size*j.Stride)
	return err
}
