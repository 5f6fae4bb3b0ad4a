package symheap

import (
	"cmp"
	"fmt"

	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/internal/rma"
)

// Stride describes a transfer of Count blocks of Block elements each. Dst and Src
// are the distances, in elements, from one block's start to the next's:
//
//	dst[b*Dst+j] = src[b*Src+j]   for b < Count, j < Block
//
// A Block of 0 means 1, and a distance of 0 means Block. Gaps are left untouched.
// As with the built-in copy, dst and src may overlap: dst gets what src held before.
type Stride struct{ Dst, Src, Block, Count int }

// PutStrided writes blocks of src to the array.
func (a Array[T]) PutStrided(src []T, s Stride) {
	const call = "symheap: PutStrided"
	dst := handle.Array[T](a).Elements(call)
	s = s.checked(call, len(dst), len(src))
	if profile.Transfers {
		defer a.observe("PutStrided", s.Count*s.Block, profile.Start())
	}
	mem.RaceRelease()
	if !a.isDirect() {
		for b := range s.Count {
			a.rma().Put(a.start().Next(b*s.Dst).Remote(call, s.Block), mem.Bytes(src[b*s.Src:][:s.Block]))
		}
		return
	}
	copyStrided(dst, src, s)
	mem.AfterLoads() // as in putLocally
	a.start().Wake()
}

// GetStrided reads blocks of the array into dst.
func (a Array[T]) GetStrided(dst []T, s Stride) {
	const call = "symheap: GetStrided"
	src := handle.Array[T](a).Elements(call)
	s = s.checked(call, len(dst), len(src))
	if profile.Transfers {
		defer a.observe("GetStrided", s.Count*s.Block, profile.Start())
	}
	if !a.isDirect() {
		a.getStridedRemotely(dst, src, s)
		return
	}
	copyStrided(dst, src, s)
	mem.AfterLoads() // as in getLocally
}

// getStridedRemotely asks for many short blocks in each round trip. They land in a buffer
// of its own, since keeping dst would move every caller's to the Go heap.
func (a Array[T]) getStridedRemotely(dst, src []T, s Stride) {
	const bufferSize = 64 << 10
	pe, perTrip := a.start().PE(), min(bufferSize/max(s.Block*mem.Size[T](), 1), s.Count)
	if perTrip < 2 {
		for b := range s.Count {
			a.rma().Get(mem.Bytes(dst[b*s.Dst:][:s.Block]), rma.Ordered(pe, mem.Bytes(src[b*s.Src:][:s.Block])))
		}
		return
	}
	packed := make([]T, perTrip*s.Block)
	for first := 0; first < s.Count; first += perTrip {
		count := min(perTrip, s.Count-first)
		for b := range count {
			a.rma().GetNBI(mem.Bytes(packed[b*s.Block:][:s.Block]), rma.Ordered(pe, mem.Bytes(src[(first+b)*s.Src:][:s.Block])))
		}
		a.rma().Complete(pe)
		copyStrided(dst[first*s.Dst:], packed, Stride{Dst: s.Dst, Src: s.Block, Block: s.Block, Count: count})
	}
}

// checked returns s with its defaults filled in.
func (s Stride) checked(call string, dstLen, srcLen int) Stride {
	block := cmp.Or(s.Block, 1)
	full := Stride{Dst: cmp.Or(s.Dst, block), Src: cmp.Or(s.Src, block), Block: block, Count: s.Count}
	if s.Count < 0 || s.Block < 0 || full.Dst < full.Block || full.Src < full.Block {
		panic(fmt.Sprintf("%s: bad stride %+v: nothing may be negative, and Dst and Src must be at least Block", call, s))
	}
	// Dividing cannot overflow, as multiplying could.
	fits := func(distance, length int) bool {
		return full.Block <= length && s.Count-1 <= (length-full.Block)/distance
	}
	if s.Count > 0 && (!fits(full.Dst, dstLen) || !fits(full.Src, srcLen)) {
		panic(fmt.Sprintf("%s: stride %+v overruns a destination of %d or a source of %d elements", call, s, dstLen, srcLen))
	}
	return full
}

func copyStrided[T any](dst, src []T, s Stride) {
	if mem.Overlap(dst, src) {
		moveStrided(dst, src, s)
		return
	}
	if s.Block == 1 {
		for b := range s.Count {
			dst[b*s.Dst] = src[b*s.Src]
		}
		return
	}
	for b := range s.Count {
		copy(dst[b*s.Dst:][:s.Block], src[b*s.Src:])
	}
}

// moveStrided is copyStrided for slices that overlap. Blocks are in the same order on
// both sides, so one that moves down can overwrite only the source of an earlier one
// that also moves down, and one that moves up only that of a later one that moves up.
func moveStrided[T any](dst, src []T, s Stride) {
	for b := range s.Count {
		if to, from := dst[b*s.Dst:], src[b*s.Src:]; mem.Address(to) < mem.Address(from) {
			copy(to[:s.Block], from)
		}
	}
	for b := s.Count - 1; b >= 0; b-- {
		if to, from := dst[b*s.Dst:], src[b*s.Src:]; mem.Address(to) > mem.Address(from) {
			copy(to[:s.Block], from)
		}
	}
}
