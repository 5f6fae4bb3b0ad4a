//go:build !pgasportable

package fileio

import "golang.org/x/sys/unix"

var preadv, pwritev vectorCall = unix.Preadv, unix.Pwritev
