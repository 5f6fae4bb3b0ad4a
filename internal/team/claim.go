package team

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/mem"
)

// This file finds members whose buffers are the same memory. That takes a buffer outside
// its member's own heap: an object made with PerNode, or the result of Direct. So members
// claim their buffers, and only one with such a buffer reads its neighbours' claims.

// Claim announces the buffers of a call that has yet to take a step. If it reports true,
// CheckClaims must follow that step.
func (t *Team) Claim(dst, src []byte) (mustCheck bool) {
	inline.Outer(func() {
		c, to, from := t.group.Local.NextClaim(), t.offsetOf(mem.Address(dst)), t.offsetOf(mem.Address(src))
		c.ElementSize = 1
		c.Dst.Offset, c.Dst.Count, c.Dst.Stride = to, len(dst), 1
		c.Src.Offset, c.Src.Count, c.Src.Stride = from, len(src), 1
		mustCheck = t.isForeign(to) || t.isForeign(from)
	})
	return mustCheck
}

// offsetOf returns the global offset of an address, if it isShared.
func (t *Team) offsetOf(address uintptr) int { return int(address - mem.Address(t.job.Segments.Bytes)) }

func (t *Team) isShared(offset int) bool { return uint(offset) < uint(len(t.job.Segments.Bytes)) }

func (t *Team) isForeign(offset int) bool {
	return uint(offset-t.job.Rank*t.job.Stride) >= uint(t.job.Stride) && t.isShared(offset)
}

// ClaimStrided is Claim for count elements of a size in each buffer, a stride of elements apart.
func (t *Team) ClaimStrided(dst, src []byte, size, dstStride, srcStride, count int) (mustCheck bool) {
	mustCheck = t.Claim(dst, src) && size > 0
	c := t.group.Local.Claim(t.Place())
	c.ElementSize, c.Dst.Count, c.Src.Count = size, count, count
	if count > 1 { // or else a stride may be of any size
		c.Dst.Stride, c.Src.Stride = dstStride*size, srcStride*size
	}
	return mustCheck
}

// CheckClaims ends the job if the caller's destination overlaps a neighbour's buffer, or its
// source a neighbour's destination.
func (t *Team) CheckClaims() { t.checkClaims(-1) }

// CheckClaimsOfCopies is CheckClaims for a call that copies the same bytes to the start of every
// destination that can hold them. Members may then share one, since they write the same.
func (t *Team) CheckClaimsOfCopies(bytes int) { t.checkClaims(bytes) }

func (t *Team) checkClaims(copied int) {
	claimOf := func(place int) groupsync.Claim {
		c := *t.group.Local.Claim(place)
		if !t.isShared(c.Src.Offset) {
			c.Src.Count = 0
		}
		switch {
		case !t.isShared(c.Dst.Offset) || c.Dst.Count < copied:
			c.Dst.Count = 0
		case copied >= 0:
			c.Dst.Count = copied
		}
		return c
	}
	own := claimOf(t.Place())
	for place, member := range t.Neighbours() {
		if member == t.rank {
			continue
		}
		other, size := claimOf(place), own.ElementSize
		var problem string
		switch {
		case overlap(own.Dst, other.Dst, size) && (copied < 0 || own.Dst != other.Dst):
			problem = "its destination overlaps that of PE %d"
		case overlap(own.Dst, other.Src, size):
			problem = "its destination overlaps the source of PE %d"
		case overlap(own.Src, other.Dst, size):
			problem = "its source overlaps the destination of PE %d"
		default:
			continue
		}
		t.job.Fail(fmt.Sprintf("%s: "+problem+": a node's PEs share the memory of a PerNode array, and what Direct returns; "+
			"give each member a part of its own, or use a team with one PE from each node", t.describeCall(), t.WorldRank(member)))
	}
}

// overlap reports whether two extents with elements of one size share a byte.
func overlap(a, b groupsync.Extent, size int) bool {
	last := func(e groupsync.Extent) int { return e.Offset + (e.Count-1)*e.Stride }
	if a.Count == 0 || b.Count == 0 || last(a)+size <= b.Offset || last(b)+size <= a.Offset {
		return false
	}
	if a.Stride == size && b.Stride == size {
		return true
	}
	for at := a.Offset; at <= last(a); at += a.Stride {
		// Only the last element of b that starts before this one's end can reach it.
		if distance := at + size - 1 - b.Offset; distance >= 0 && b.Offset+min(distance/b.Stride, b.Count-1)*b.Stride+size > at {
			return true
		}
	}
	return false
}
