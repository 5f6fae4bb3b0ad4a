//go:build !pgasportable

package testkit

// Tuned reports whether this build has the Linux paths, such as returning memory.
const Tuned = true
