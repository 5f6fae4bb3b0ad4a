package rma

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
)

// region is a mapped part of the node's shared file.
type region struct {
	offset int
	memory []byte
}

// regions is all exposed memory, the latest first. That is the heaps.
type regions []region

// offsetOf returns the global offset of memory, and whether it is exposed at all.
func (rs regions) offsetOf(memory []byte) (offset int, exposed bool) {
	for i := range rs {
		if offset, exposed = mem.Within(rs[i].memory, memory); exposed {
			return rs[i].offset + offset, true
		}
	}
	return 0, false
}

func (rs regions) mustOffset(memory []byte) (offset int) {
	inline.Inner(func() {
		var exposed bool
		if offset, exposed = rs.offsetOf(memory); !exposed {
			panic(notExposed(mem.Address(memory), len(memory)))
		}
	})
	return offset
}

//go:noinline
func notExposed(address uintptr, size int) string {
	return fmt.Sprintf("rma: %d bytes at %#x lie outside the job's shared memory", size, address)
}

// resolve is the inverse of offsetOf. It returns nil if the range is not exposed.
func (rs regions) resolve(offset, size int) []byte {
	for _, r := range rs {
		if start := offset - r.offset; start >= 0 && start <= len(r.memory)-size {
			return r.memory[start : start+size]
		}
	}
	return nil
}

// from returns the rest of the region that holds an offset, or nil.
func (rs regions) from(offset int) []byte {
	for _, r := range rs {
		if start := offset - r.offset; start >= 0 && start < len(r.memory) {
			return r.memory[start:]
		}
	}
	return nil
}
