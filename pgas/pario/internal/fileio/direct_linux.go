package fileio

import "syscall"

// Direct is O_DIRECT, under which buffers and offsets must be aligned.
const Direct = syscall.O_DIRECT
