//go:build !linux

package fileio

// Direct is 0 where no flag of open is known to demand aligned buffers.
const Direct = 0
