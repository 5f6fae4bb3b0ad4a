package mem

import (
	"runtime/metrics"
	"unsafe"
)

// Go's runtime ends a program whose stack outgrows 2 GB, whatever debug.SetMaxStack says.
const largestStack = 2 << 30

// OffStack reports whether a buffer certainly lies outside the calling goroutine's stack, and so
// will not move. If so it returns the buffer again, as a slice that may be stored anywhere without
// the compiler moving every caller's buffer to the heap.
//
// Stacks grow down. So a caller's variable lies above this function's, and by less than the size
// of all stacks together.
func OffStack(buffer []byte) (same []byte, ok bool) {
	if height := heightOnStack(buffer); height < largestStack {
		stacks := []metrics.Sample{{Name: "/memory/classes/heap/stacks:bytes"}}
		metrics.Read(stacks)
		if uint64(height)+uint64(len(buffer)) <= stacks[0].Value.Uint64() {
			return nil, false
		}
	}
	address := Address(buffer)
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), len(buffer)), true
}

// heightOnStack makes no call, so the stack cannot move between taking the two addresses.
//
//go:noinline
func heightOnStack(buffer []byte) uintptr {
	var here byte
	return uintptr(unsafe.Pointer(unsafe.SliceData(buffer))) - uintptr(unsafe.Pointer(&here))
}
