//go:build !pgasportable

package park

import (
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	canYield = true

	// Without FUTEX_PRIVATE_FLAG, since the word is shared between processes.
	opWait = 0
	opWake = 1
)

// futexWait goes through the scheduler, so that other goroutines and the garbage
// collector run meanwhile. Every error means "look again".
func futexWait(futex *atomic.Uint32, seen uint32, _, timeout time.Duration) {
	limit := unix.NsecToTimespec(int64(timeout))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(futex)), opWait, uintptr(seen), uintptr(unsafe.Pointer(&limit)), 0, 0)
}

// futexWaitKeepingP bypasses the scheduler. A preemption signal interrupts it.
func futexWaitKeepingP(futex *atomic.Uint32, seen uint32, timeout time.Duration) {
	limit := unix.NsecToTimespec(int64(timeout))
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(futex)), opWait, uintptr(seen), uintptr(unsafe.Pointer(&limit)), 0, 0)
}

func futexWake(futex *atomic.Uint32) {
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(futex)), opWake, math.MaxInt32)
}

func yieldCore() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
