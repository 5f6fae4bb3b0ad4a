package host

import "golang.org/x/sys/unix"

// OpenBSD has no limit on address space; this is the nearest.
const addressSpaceLimit = unix.RLIMIT_DATA
