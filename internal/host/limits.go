package host

import "golang.org/x/sys/unix"

// AddressSpace returns how many more bytes `ulimit -v` lets the caller map.
func AddressSpace() int {
	allowed := softLimit(addressSpaceLimit)
	if allowed == Unlimited {
		return Unlimited
	}
	return max(allowed-System.Mapped(), 0)
}

// FileSize returns the largest file that `ulimit -f` allows.
func FileSize() int { return softLimit(unix.RLIMIT_FSIZE) }

// OpenFiles returns how many files `ulimit -n` lets the caller have open.
func OpenFiles() int { return softLimit(unix.RLIMIT_NOFILE) }

func softLimit(resource int) int {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) != nil || int(limit.Cur) < 0 {
		return Unlimited
	}
	return int(limit.Cur)
}
