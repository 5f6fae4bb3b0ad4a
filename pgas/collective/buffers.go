package collective

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/inline"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
)

// slotSize is how much of a private buffer is staged at a time. A member fills
// one slot while its peers use the other, and both stay in the level-2 cache.
var slotSize = 64 << 10

const private = job.Private

const (
	pageTableCost = 8 << 10 // of touching one more PE's heap
	smallTeam     = 16      // all of whose heaps cost little to touch
)

// directOffset returns the global offset of a buffer that every peer may access in
// place, perPeer bytes each, or else private. In a large team a short symmetric buffer
// counts as private, since its peers' page tables would outweigh the data. Staging
// buffers share their page tables.
func directOffset(t *team.Team, buffer []byte, perPeer int) int {
	if t.Size() > smallTeam && perPeer < pageTableCost {
		return private
	}
	return t.Job().OffsetOf(buffer)
}

// The team's scratch buffers, by use.
const (
	forPeers = iota
	forWork
	forMoreWork
	forValue
	forSum
	forParcels
)

func scratch[T any](t *team.Team, use, n int) []T {
	return mem.Prefix[T](t.Scratch(use, max(n, 1)*mem.Size[T]()), n)
}

// valueBuffer copies x to a scratch buffer. A local variable would escape to the Go heap.
func valueBuffer[T any](t *pgas.Team, call string, x T) []T {
	core := checked(t, call)
	team.TypeOf[T](core, call) // the garbage collector does not scan scratch buffers
	buffer := scratch[T](core, forValue, 1)
	buffer[0] = x
	return buffer
}

func checked(t *pgas.Team, call string) *team.Team { return (*team.Team)(t).Check(call) }

// end ends a call, given what its Claim reported.
func end(t *team.Team, mustCheck bool) {
	inline.Outer(func() {
		if mustCheck {
			t.CheckClaims()
		}
		t.End()
	})
}

// fitted returns the part of dst that a result as long as src fills.
func fitted[T any](call string, dst, src []T) []T {
	if len(dst) < len(src) {
		panic(fmt.Sprintf("%s: dst has %d elements, fewer than the %d of src", call, len(dst), len(src)))
	}
	return dst[:len(src)]
}

func mustBeDisjoint[T any](call string, dst, src []T) {
	if mem.Overlap(dst, src) {
		panic(fmt.Sprintf("%s: dst (%d elements at %#x) overlaps src (%d at %#x)", call, len(dst), mem.Address(dst), len(src), mem.Address(src)))
	}
}

// fillable returns the part of dst that a call of unknown result length may fill.
func fillable[T any](dst []T) []T {
	if len(dst) == 0 {
		return dst[:cap(dst)]
	}
	return dst
}

func resized[T any](dst []T, n int) []T {
	if n > len(dst) {
		return make([]T, n)
	}
	return dst[:n]
}

// part returns the i-th part of a given size. The last may be shorter.
func part[T any](s []T, i, size int) []T {
	end := min((i+1)*size, len(s))
	return s[i*size : end : end]
}

func move[T any](dst, src []T) {
	if mem.Address(dst) != mem.Address(src) {
		mem.Copy(mem.Bytes(dst), mem.Bytes(src))
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
