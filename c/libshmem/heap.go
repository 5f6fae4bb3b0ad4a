//go:build libshmem

package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"math"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/shm"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
)

// blocks holds what shmem_malloc has handed out, by offset. Only the thread that runs the
// world's collectives uses it.
var blocks = map[C.ptrdiff_t]pgas.Array[byte]{}

// Each routine starts with a sync step of its own, which makes a disagreement a mismatch
// with every PE's source line. It is also the barrier that the standard promises on entry.
var (
	mallocKind  = team.NewKind("shmem_malloc")
	reallocKind = team.NewKind("shmem_realloc")
	freeKind    = team.NewKind("shmem_free")
)

func enterHeap(kind *team.Kind, a, b int) {
	self.Quiet()
	agree(kind, a, b)
}

func length(size C.size_t) int { return int(min(size, math.MaxInt)) }

//export go_allocate
func go_allocate(size, alignment C.size_t, zeroed C.bool) C.ptrdiff_t {
	defer reportPanic()
	enterHeap(mallocKind, int(size), int(alignment))
	if alignment > shm.Align {
		return C.NO_BLOCK
	}
	offset := remember(pgas.Alloc[byte](self, length(size), pgas.Align(int(alignment))))
	if offset != C.NO_BLOCK && zeroed {
		// Free memory is zero unless the program has overrun a block, which C cannot prevent.
		j := job.Current
		j.Segments.Zero(alloc.Block{Offset: j.Rank*j.Stride + int(offset), Size: int(size)})
		self.Barrier()
	}
	return offset
}

func remember(block pgas.Array[byte], err error) C.ptrdiff_t {
	if errors.Is(err, pgas.ErrNoMemory) {
		job.Current.Debugf("%s returns NULL: %v", currentCall(), err)
		return C.NO_BLOCK
	}
	if err != nil {
		fail(err.Error())
	}
	offset, _ := mem.Within(segment(self.Rank()), block.Local())
	blocks[C.ptrdiff_t(offset)] = block
	addToCore(offset, block.Len())
	return C.ptrdiff_t(offset)
}

func forget(offset C.ptrdiff_t) {
	dropFromCore(int(offset), blocks[offset].Len())
	delete(blocks, offset)
}

func blockAt(offset C.ptrdiff_t) pgas.Array[byte] {
	block, live := blocks[offset]
	if !live {
		address := mem.Address(segment(self.Rank())[offset:])
		if start := go_block_around(offset); start != C.NO_BLOCK {
			failf("address %#x is %d bytes into a block: pass what shmem_malloc returned", address, offset-start)
		}
		failf("double free: the block at %#x has been freed already", address)
	}
	return block
}

//export go_reallocate
func go_reallocate(old C.ptrdiff_t, size C.size_t) C.ptrdiff_t {
	defer reportPanic()
	block := blockAt(old)
	enterHeap(reallocKind, int(old), int(size))
	resized, err := pgas.Realloc(self, block, length(size))
	if err == nil {
		forget(old)
	}
	return remember(resized, err)
}

//export go_free
func go_free(offset C.ptrdiff_t) {
	defer reportPanic()
	block := blockAt(offset)
	enterHeap(freeKind, int(offset), 0)
	forget(offset)
	pgas.Free(self, block)
	self.Barrier() // takes the memory back
}

//export go_block_around
func go_block_around(offset C.ptrdiff_t) C.ptrdiff_t {
	if _, live := blocks[offset]; live {
		return offset
	}
	for start, block := range blocks { // only on the way to an error
		if start <= offset && int(offset-start) < block.Len() {
			return start
		}
	}
	return C.NO_BLOCK
}
