//go:build !openbsd

package machine

import "golang.org/x/sys/unix"

const addressSpaceLimit = unix.RLIMIT_AS
