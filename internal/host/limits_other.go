//go:build !openbsd

package host

import "golang.org/x/sys/unix"

const addressSpaceLimit = unix.RLIMIT_AS
