//go:build libshmem

package main

// #include <sys/mman.h>
import "C"

import (
	"slices"
	"unsafe"
)

// A core dump commits every page that it reads, so the mapping is left out of it. This file
// puts back the chunks of the PE's own heap that blocks lie in. Most allocations and frees
// change no chunk, and so make no system call.

const chunkSize = 1 << 20

var inCore []bool // by chunk

func addToCore(offset, size int) {
	first, end := offset/chunkSize, (offset+size+chunkSize-1)/chunkSize
	inCore = append(inCore, make([]bool, max(end-len(inCore), 0))...)
	markChunks(first, end, true, C.MADV_DODUMP)
}

// dropFromCore keeps the chunks at each end, which other blocks may share, and so all of a short block.
func dropFromCore(offset, size int) {
	const shortest = 16 * chunkSize
	if size >= shortest {
		markChunks((offset+chunkSize-1)/chunkSize, (offset+size)/chunkSize, false, C.MADV_DONTDUMP)
	}
}

func markChunks(first, end int, dumped bool, advice C.int) {
	chunks := inCore[first:end]
	if !slices.Contains(chunks, !dumped) {
		return
	}
	for i := range chunks {
		chunks[i] = dumped
	}
	C.madvise(unsafe.Pointer(&segment(self.Rank())[first*chunkSize]), C.size_t(len(chunks)*chunkSize), advice) // only advice
}

func emptyCore() { markChunks(0, len(inCore), false, C.MADV_DONTDUMP) }
