//go:build libshmem

// Libshmem is OpenSHMEM for C, C++ and Fortran: a shared library that scripts/install
// builds with -buildmode=c-shared. The build tag keeps it, and cgo, out of `./...`.
//
// The C files define the standard's routines. They check arguments, and do all that is a
// load, a store or an atomic on this node, and the common case of waits, barriers and short
// reductions. The Go files export the rest from the runtime that Go programs use. bridge.h
// declares all that passes between the two. The C files form layers, which TestCLayers lists.
//
// An archive would not do: Go's own data would lie among the executable's statics, which are
// shared with other PEs before any code of the executable can run.
package main

// #cgo CFLAGS: -std=gnu11 -D_GNU_SOURCE -O2 -fvisibility=hidden
// #cgo LDFLAGS: -ldl -Wl,--wrap=malloc -Wl,--wrap=calloc -Wl,--wrap=pthread_create
import "C"

func main() {}
