//go:build !pgasportable

package host

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Cores lists the cores that the calling thread may run on.
func Cores() []int {
	var set unix.CPUSet
	if unix.SchedGetaffinity(0, &set) != nil {
		return firstCores(runtime.NumCPU())
	}
	var cores []int
	for core, count := 0, set.Count(); len(cores) < count; core++ {
		if set.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores
}

// Bind confines the calling thread, and the processes it starts, to some cores.
func Bind(cores []int) error {
	var set unix.CPUSet
	for _, core := range cores {
		set.Set(core)
	}
	return unix.SchedSetaffinity(0, &set)
}

// Core returns the core that the calling thread is running on.
func Core() int {
	var core uint32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&core)), 0, 0) // fails only on a bad address
	return int(core)
}

// TotalMemory returns the size of memory and swap.
func TotalMemory() int {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // fails only on a bad address
	return int(info.Totalram+info.Totalswap) * int(info.Unit)
}
