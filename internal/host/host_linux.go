//go:build !pgasportable

package host

import (
	"os"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Cores lists the cores that the calling thread may run on.
func Cores() []int {
	if cores := coresOf(0); cores != nil {
		return cores
	}
	return firstCores(runtime.NumCPU())
}

// processCores lists the cores that each thread of this process may run on, or none if that is unknown.
func processCores() (cores []int) {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		cores = append(cores, coresOf(id)...)
	}
	return cores
}

func coresOf(thread int) (cores []int) {
	var set unix.CPUSet
	if unix.SchedGetaffinity(thread, &set) != nil {
		return nil
	}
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

// InterleavesMemory reports whether the calling thread's pages go to NUMA nodes in turn, as under numactl --interleave.
func InterleavesMemory() bool {
	const interleave, weightedInterleave, modeBits = 3, 6, 0xff
	var policy int32 // a sandbox that refuses the call allows no policy either
	_, _, _ = unix.RawSyscall6(unix.SYS_GET_MEMPOLICY, uintptr(unsafe.Pointer(&policy)), 0, 0, 0, 0, 0)
	return policy&modeBits == interleave || policy&modeBits == weightedInterleave
}

// Resident returns how many bytes of some whole, mapped pages are known to be in memory. It touches none.
func Resident(pages []byte) (bytes int) {
	pageSize := os.Getpagesize()
	states := make([]byte, len(pages)/pageSize) // an error leaves them zero
	_, _, _ = unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)), uintptr(unsafe.Pointer(&states[0])))
	for _, state := range states {
		bytes += int(state&1) * pageSize
	}
	return bytes
}
