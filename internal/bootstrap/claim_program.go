//go:build !libshmem

package bootstrap

// A Go program claims its place at once. The C library does so in shmem_init, since its process
// may first call exec, or be a mere wrapper into which the library was preloaded.
func init() { Claim(false) }
