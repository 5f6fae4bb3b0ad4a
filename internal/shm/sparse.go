package shm

import (
	"bytes"
	"iter"
	"os"
	"runtime"

	"github.com/goshmem/goshmem/internal/alloc"
)

// This file clears and copies parts of a region without filling their holes. A
// load from a hole commits its page just as a store does, so holes are reached
// only by system calls.

// PageSize is the unit in which the system commits memory.
var PageSize = os.Getpagesize()

// ReleaseFrom is the smallest size that is worth a hole punch and later page faults.
const ReleaseFrom = 64 << 10

// Zero clears a part of the region, and releases it if it is large.
func (r *Region) Zero(part alloc.Block) {
	if part.Size >= ReleaseFrom {
		r.Release(part)
	} else {
		r.clearInPlace(part)
	}
}

// Release clears a part of the region. If CanPunch, the pages that lie wholly
// inside it go back to the system.
func (r *Region) Release(part alloc.Block) {
	if !punch(r.file.File, r.offset+part.Offset, part.Size) {
		r.clearInPlace(part)
	}
}

func (r *Region) clearInPlace(part alloc.Block) {
	for piece := range r.nonzero(part) {
		clear(r.Bytes[piece.Offset:piece.End()])
	}
}

// CopyTo copies a part of the region to dst, which is as long and all zero.
func (r *Region) CopyTo(dst []byte, part alloc.Block) {
	for piece := range r.nonzero(part) {
		copy(dst[piece.Offset-part.Offset:], r.Bytes[piece.Offset:piece.End()])
	}
}

// nonzero yields the pieces of a part that are not all zero, each within one page.
func (r *Region) nonzero(part alloc.Block) iter.Seq[alloc.Block] {
	return func(yield func(alloc.Block) bool) {
		buffer, zeros := make([]byte, min(part.Size, 16*PageSize)), make([]byte, min(part.Size, PageSize))
		var unread []byte
		for at := part.Offset; at < part.End(); {
			if len(unread) == 0 {
				unread = r.read(buffer[:min(len(buffer), part.End()-at)], at)
			}
			size := min(PageSize-at%PageSize, len(unread))
			if !bytes.Equal(unread[:size], zeros[:size]) && !yield(alloc.Block{Offset: at, Size: size}) {
				return
			}
			at, unread = at+size, unread[size:]
		}
	}
}

// read returns len(buffer) bytes of the region. It uses pread, which leaves holes
// alone, except on OpenBSD, where pread does not see stores to a mapping.
func (r *Region) read(buffer []byte, offset int) []byte {
	if runtime.GOOS != "openbsd" {
		if _, err := r.file.ReadAt(buffer, int64(r.offset+offset)); err == nil {
			return buffer
		}
	}
	return r.Bytes[offset:][:len(buffer)]
}
