//go:build libshmem

package main

// #include "bridge.h"
import "C"

import "sync/atomic"

func isLocal(int) bool                 { return true }
func isDistributed() bool              { return false }
func loadWord(_ int, w *uint64) uint64 { return atomic.LoadUint64(w) }
func read(_ int, dst, src []byte)      { copy(dst, src) }

//export go_put
func go_put(pe C.int, offset C.size_t, source C.uintptr_t, size C.size_t, nbi C.bool) {}

//export go_get
func go_get(pe C.int, offset C.size_t, source C.uintptr_t, size C.size_t, nbi C.bool) {}

//export go_put_signal
func go_put_signal(pe C.int, offset C.size_t, source C.uintptr_t, size, s C.size_t, a C.struct_atomic) {
}

//export go_update
func go_update(pe C.int, offset C.size_t, a C.struct_atomic) {}

//export go_fetch
func go_fetch(pe C.int, offset C.size_t, a C.struct_atomic) C.uint64_t { return 0 }

//export go_fence
func go_fence() {}

//export go_quiet
func go_quiet() {}

//export go_quiet_on
func go_quiet_on(pe C.int) {}

//export go_poll
func go_poll() {}
