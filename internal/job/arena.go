package job

import (
	"fmt"
	"sync"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/mapping"
	"github.com/goshmem/goshmem/internal/settings"
)

// Arena is the library's own part of a PE's segment: team flags, staging areas
// and message rings. Unlike the heap it is not symmetric, so a PE allocates here
// on its own and tells its peers the location. Free memory is always zero.
type Arena struct {
	segments    *mapping.Region
	start, size int

	mu   sync.Mutex
	free *alloc.Allocator
	used int // nothing past this offset was ever handed out
}

func newArena(segments *mapping.Region, start, size int) *Arena {
	return &Arena{segments: segments, start: start, size: size, free: alloc.New(size)}
}

// Alloc returns zeroed memory. The block's Offset is a location for Job.Bytes.
func (a *Arena) Alloc(size int) (alloc.Block, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	block, ok := a.free.Alloc(size, 1)
	if !ok {
		return block, fmt.Errorf("the library's own %s on this PE have no room for %d more: free teams and close files, or raise `ulimit -v`",
			settings.FormatSize(a.size), size)
	}
	a.used = max(a.used, block.End())
	block.Offset += a.start
	return block, nil
}

// Free gives back a block that no PE uses any more. The zero Block is ignored.
func (a *Arena) Free(block alloc.Block) {
	if block.Size == 0 {
		return
	}
	a.segments.Zero(block)
	a.mu.Lock()
	defer a.mu.Unlock()
	block.Offset -= a.start
	a.free.Free(block)
}

// Reset frees everything.
func (a *Arena) Reset() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.segments.Zero(alloc.Block{Offset: a.start, Size: a.used})
	a.free, a.used = alloc.New(a.size), 0
}
