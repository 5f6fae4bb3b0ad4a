//go:build !pgasportable

package park

import (
	"math"
	"runtime"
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

// To stop the world, Go 1.26 and 1.27 try only once to take the P of a thread that is in a
// system call, and can miss. All goroutines then stand still until the call returns or
// sysmon takes the P, and sysmon sleeps until the next timer is due, for up to a minute.
// So a long sleep sets a timer. That does not end the sleep, and so hides no lost wake-up.
// The program's own system calls and C code have no such timer, as in any Go program.
const (
	longSleep = time.Second            // a shorter one ends the stall itself
	maxStall  = 100 * time.Millisecond // once is enough: when awake, sysmon normally takes the P within 20 ms
)

// futexWait goes through the scheduler, so that other goroutines and the garbage
// collector run meanwhile. Every error means "look again".
func futexWait(futex *atomic.Uint32, seen uint32, _, timeout time.Duration) {
	if timeout > longSleep && runtime.GOMAXPROCS(0) > 1 { // with one P, whoever stops the world holds it
		defer time.AfterFunc(maxStall, func() {}).Stop()
	}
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
