//go:build libshmem

package main

// #include "bridge.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/rma"
)

// This file has the operations on PEs of other nodes that remote.c cannot do by itself. C has
// checked the PE and the range.

func target(pe C.int, offset, size C.size_t) rma.Target {
	return rma.Target{PE: int(pe), Memory: segment(int(pe))[offset:][:size], Event: wakeups.Eventcount(int(pe))}
}

// lateBuffer is buffer for memory that another goroutine may use later, where a fault would
// print a Go trace. So it probes a word of each page now.
func lateBuffer(address C.uintptr_t, size C.size_t, probe func(*uint32)) []byte {
	const minPageSize = 4096
	memory := buffer(address, size)
	for at := address &^ 3; at < address+size; at += minPageSize - at%minPageSize {
		probe(*(**uint32)(unsafe.Pointer(&at)))
	}
	return memory
}

func probeRead(word *uint32) { atomic.LoadUint32(word) }

// probeWrite changes nothing, even while another thread writes the bytes beside the buffer.
func probeWrite(word *uint32) { atomic.AddUint32(word, 0) }

//export go_put
func go_put(pe C.int, offset C.size_t, source C.uintptr_t, size C.size_t, nbi C.bool) {
	defer reportPanic()
	if nbi {
		job.Current.RMA.PutNBI(target(pe, offset, size), lateBuffer(source, size, probeRead))
	} else {
		job.Current.RMA.Put(target(pe, offset, size), buffer(source, size))
	}
}

//export go_get
func go_get(pe C.int, offset C.size_t, dest C.uintptr_t, size C.size_t, nbi C.bool) {
	defer reportPanic()
	if nbi {
		job.Current.RMA.GetNBI(lateBuffer(dest, size, probeWrite), target(pe, offset, size))
	} else {
		job.Current.RMA.Get(buffer(dest, size), target(pe, offset, size))
	}
}

//export go_put_signal
func go_put_signal(pe C.int, offset C.size_t, source C.uintptr_t, size, signalOffset C.size_t, signal C.struct_atomic) {
	defer reportPanic()
	job.Current.RMA.PutSignal(target(pe, offset, size), buffer(source, size), target(pe, signalOffset, C.size_t(signal.size)), operation(signal))
}

var atomicOps = [...]rma.Op{
	C.ATOMIC_LOAD: rma.Load, C.ATOMIC_SWAP: rma.Swap, C.ATOMIC_COMPARE_SWAP: rma.CompareSwap,
	C.ATOMIC_ADD: rma.Add, C.ATOMIC_AND: rma.And, C.ATOMIC_OR: rma.Or, C.ATOMIC_XOR: rma.Xor,
}

// operation needs only the width of the type, since the standard has no arithmetic on floats.
func operation(a C.struct_atomic) rma.Atomic {
	number := rma.Uint64
	if a.size == 4 {
		number = rma.Uint32
	}
	return rma.Atomic{Op: atomicOps[a.op], Number: number, Value: uint64(a.value), Compare: uint64(a.compare)}
}

//export go_update
func go_update(pe C.int, offset C.size_t, a C.struct_atomic) {
	defer reportPanic()
	job.Current.RMA.Update(target(pe, offset, C.size_t(a.size)), operation(a))
}

//export go_fetch
func go_fetch(pe C.int, offset C.size_t, a C.struct_atomic) C.uint64_t {
	defer reportPanic()
	return C.uint64_t(job.Current.RMA.Fetch(target(pe, offset, C.size_t(a.size)), operation(a)))
}

//export go_fetch_nbi
func go_fetch_nbi(pe C.int, offset C.size_t, a C.struct_atomic, dest C.uintptr_t) {
	defer reportPanic()
	size := C.size_t(a.size)
	job.Current.RMA.FetchNBI(lateBuffer(dest, size, probeWrite), target(pe, offset, size), operation(a))
}

// These compile only if both halves agree on the ring.
var (
	_ [C.sizeof_struct_stream]byte = [unsafe.Sizeof(rma.Stream{})]byte{}
	_ [C.STREAM_SLOTS]byte         = [rma.StreamSlots]byte{}
	_ [C.OFFSET_SHIFT]byte         = [rma.OffsetShift]byte{}
)

//export go_describe_network
func go_describe_network(network *C.struct_network) {
	j := job.Current
	routes := unsafe.Slice((*C.struct_route)(C.malloc(C.size_t(j.Size)*C.sizeof_struct_route)), j.Size)
	for pe := range routes {
		if !j.RMA.Local(pe) {
			at, notify := j.RMA.Route(target(C.int(pe), 0, 1))
			routes[pe] = C.struct_route{at: C.uint64_t(at), notify: C.uint64_t(notify)}
		}
	}
	network.stream, network.routes = (*C.struct_stream)(unsafe.Pointer(j.RMA.Stream())), &routes[0]
	for size := 1; size < len(network.store_codes); size++ {
		network.store_codes[size] = C.uint64_t(rma.StoreCode(size))
	}
	for op := range network.update_codes {
		for i, size := range []C.uint{4, 8} {
			network.update_codes[op][i] = C.uint64_t(rma.UpdateCode(operation(C.struct_atomic{op: C.enum_atomic_op(op), size: size})))
		}
	}
}

//export go_fence
func go_fence() {
	defer reportPanic()
	self.Fence()
}

//export go_quiet
func go_quiet() {
	defer reportPanic()
	self.Quiet()
}

//export go_quiet_on
func go_quiet_on(pe C.int) {
	defer reportPanic()
	self.QuietOn(int(pe))
}

//export go_poll
func go_poll() {
	defer reportPanic()
	job.Current.RMA.Poll()
}
