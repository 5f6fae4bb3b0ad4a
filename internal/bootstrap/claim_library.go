//go:build libshmem

package bootstrap

// inLibrary says whether this is part of the C library.
const inLibrary = true
