package job

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/shm"
)

const (
	// MaxHeapSize is what the offset in a Ref can reach: a PE's heap and the node heap together.
	MaxHeapSize = 1 << 40

	minHeapSize  = 2 << 30  // reserved even where memory could not fill it
	arenaSize    = 2 << 30  // room for the staging buffers of a thousand teams
	addressSpace = 32 << 40 // a quarter of a process's on amd64
)

// Statics is how many bytes at the top of each heap are kept from the allocator, and from
// Finalize. The C library sets it before Init, and keeps the program's globals there.
var Statics int

// reserve chooses the size of the segments, on a host's first PE, and maps them.
func (j *Job) reserve(heapSize int) error {
	// Every PE holds every object, so no heap can fill more than its share.
	total := host.TotalMemory()
	share := total / j.HostPEs
	largest := min(max(share, MaxHeapSize/2), MaxHeapSize)
	wanted, needed := min(max(2*share, minHeapSize), largest), max(min(heapSize, share, MaxHeapSize), shm.Align)
	wanted, needed = wanted+alloc.RoundUp(Statics, shm.Align), needed+Statics

	// Half of `ulimit -v` is left to the Go heap, unless the user asks for more.
	space := host.AddressSpace()
	space = max(space/2, min(space-space/8, (needed+needed/4+2*shm.Align)*j.Size))
	budget := min(space, host.FileSize()-j.Area.End(), addressSpace)
	return shrinkToFit(j.Size, budget, wanted, needed, func(heap, arena, rest int) error {
		j.Area.HeapSize, j.Area.ArenaSize = heap, arena
		j.Area.NodeHeapSize = roundDown(max(min(rest, 2*total, MaxHeapSize-heap), 0))
		if err := j.Area.File.Grow(j.Area.End() + j.segmentsSize()); err != nil {
			return err
		}
		return j.mapSegments()
	})
}

// shrinkToFit divides a budget into segments and halves it until try accepts them.
// The rest is for the node heap, and is at least 1/16 of what the heaps can spare.
// The kernel's address space may be smaller (ENOMEM, or EINVAL under valgrind), as may the file system's
// largest file (EFBIG), and tmpfs on NetBSD and DragonFly charges a sparse file in
// full (ENOSPC).
func shrinkToFit(pes, budget, wanted, needed int, try func(heap, arena, rest int) error) error {
	unmappable := func() error {
		return fmt.Errorf("%d PEs with heaps of %s do not fit in the %s that can be mapped: raise `ulimit -v` and `ulimit -f`, or use fewer PEs or a smaller %s",
			pes, config.FormatSize(needed), config.FormatSize(max(budget, 0)), config.HeapSizeVar)
	}
	least := (needed + needed/7 + 2*shm.Align) * pes
	for ; ; budget = max(budget/2, least) {
		segment := (budget - max(budget-least, 0)/16) / pes
		arena := max(roundDown(min(segment/8, arenaSize)), shm.Align)
		heap := roundDown(min(segment-arena, wanted))
		if heap < needed {
			return unmappable()
		}
		err := try(heap, arena, budget-pes*(heap+arena))
		fileTooLarge := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EFBIG)
		switch {
		case !fileTooLarge && !errors.Is(err, syscall.ENOMEM) && !errors.Is(err, syscall.EINVAL):
			return err
		case budget > least:
			continue
		case fileTooLarge:
			return fmt.Errorf("%d PEs with heaps of %s do not fit in %s: set TMPDIR to a larger file system, or use fewer PEs or a smaller %s: %w",
				pes, config.FormatSize(needed), os.TempDir(), config.HeapSizeVar, err)
		default:
			return unmappable()
		}
	}
}

func roundDown(size int) int { return size &^ (shm.Align - 1) }

// sizes is a PE's payload as the nodes agree on the segments.
type sizes struct{ heap, arena, nodeHeap int }

// agreeOnSegments takes the least of the hosts' sizes, so that a global offset means the
// same on all. A host's PEs have all read its own by then, and all write the same.
func (j *Job) agreeOnSegments() {
	least := sizes{j.Area.HeapSize, j.Area.ArenaSize, j.Area.NodeHeapSize}
	*mem.At[sizes](j.World.Local.NextPayload()[:]) = least
	j.World.Internode.Step(0, nil)
	for _, node := range j.World.Nodes {
		other := mem.At[sizes](j.World.Payload(node.Leader)[:])
		least = sizes{min(least.heap, other.heap), min(least.arena, other.arena), min(least.nodeHeap, other.nodeHeap)}
	}
	j.Area.HeapSize, j.Area.ArenaSize, j.Area.NodeHeapSize = least.heap, least.arena, least.nodeHeap
}

// NodeHeap returns the global offset of the node heap, which follows the arenas.
func (j *Job) NodeHeap() int { return j.Size * (j.Area.HeapSize + j.Area.ArenaSize) }

func (j *Job) segmentsSize() int { return j.NodeHeap() + j.Area.NodeHeapSize }

func (j *Job) mapSegments() (err error) {
	j.Stride = j.Area.HeapSize
	j.Segments, err = j.Area.Memory.Map(j.Area.End(), j.segmentsSize())
	return err
}

// ResidentInHeaps returns how many bytes of this node's heaps take up memory. It
// subtracts the rest of the file from the whole, since the rest is quicker to scan.
func (j *Job) ResidentInHeaps() int {
	file, start := j.Area.Memory, j.Area.End()
	control, arenas := alloc.Block{Size: start}, alloc.Block{Offset: start + j.Size*j.Stride, Size: j.Size * j.Area.ArenaSize}
	resident := file.Resident() - file.ResidentIn(control) - file.ResidentIn(arenas)
	for pe := 0; pe < j.Size && Statics > 0; pe++ {
		resident -= file.ResidentIn(alloc.Block{Offset: start + (pe+1)*j.Stride - Statics, Size: Statics})
	}
	return max(resident, 0)
}
