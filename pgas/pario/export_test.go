package pario

import "math"

// ReserveShared moves the shared pointer with no system call to keep PEs apart.
func (f *File[T]) ReserveShared(n int) { f.reserveShared(n, math.MaxInt) }
