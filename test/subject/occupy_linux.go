package main

import (
	"syscall"

	"github.com/goshmem/goshmem/internal/mem"
)

var millisecond = syscall.NsecToTimespec(1e6)

// occupy is computing to Go's scheduler, which sees no raw system call. It leaves the core to other tests.
func occupy() {
	_, _, _ = syscall.RawSyscall(syscall.SYS_NANOSLEEP, mem.Address(mem.One(&millisecond)), 0, 0) // it may end early
}
