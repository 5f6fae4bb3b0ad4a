package host

import (
	"os"

	"golang.org/x/sys/unix"
)

// Lockable raises `ulimit -l` to its hard limit, and returns how many bytes the caller may then pin.
func Lockable() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) == nil {
		limit.Cur = limit.Max
		_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &limit) // the result is read below
	}
	allowed := softLimit(unix.RLIMIT_MEMLOCK)
	if allowed == Unlimited {
		return Unlimited
	}
	// CAP_IPC_LOCK lifts the limit, but not from inside a user namespace, so ask the kernel.
	// A mapping that cannot be read takes no memory.
	probe, err := unix.Mmap(-1, 0, allowed+os.Getpagesize(), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_LOCKED)
	if err != nil {
		return allowed
	}
	_ = unix.Munmap(probe) // fails only for a slice that is no mapping
	return Unlimited
}

// KeepAcrossFork undoes advice to leave whole pages out of a child of fork.
func KeepAcrossFork(pages []byte) { _ = unix.Madvise(pages, unix.MADV_DOFORK) } // fails only for a device's memory
