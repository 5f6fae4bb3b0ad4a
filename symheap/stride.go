package symheap

import (
	"fmt"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/handle"
	"github.com/goshmem/goshmem/internal/mem"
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
	if diag.Transfers {
		defer diag.EmitTransfer("PutStrided", a.start().PE(), s.Count*s.Block*mem.Size[T](), diag.Start())
	}
	mem.RaceRelease()
	copyStrided(dst, src, s)
	mem.AfterLoads() // as in put
	a.start().Wake()
}

// GetStrided reads blocks of the array into dst.
func (a Array[T]) GetStrided(dst []T, s Stride) {
	const call = "symheap: GetStrided"
	src := handle.Array[T](a).Elements(call)
	s = s.checked(call, len(dst), len(src))
	if diag.Transfers {
		defer diag.EmitTransfer("GetStrided", a.start().PE(), s.Count*s.Block*mem.Size[T](), diag.Start())
	}
	copyStrided(dst, src, s)
	mem.AfterLoads() // as in get
}

// checked returns s with its defaults filled in.
func (s Stride) checked(call string, dstLen, srcLen int) Stride {
	full := s
	if full.Block == 0 {
		full.Block = 1
	}
	if full.Dst == 0 {
		full.Dst = full.Block
	}
	if full.Src == 0 {
		full.Src = full.Block
	}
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
