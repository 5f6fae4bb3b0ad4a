//go:build !linux || pgasportable

package testkit

// Tuned reports whether this build has the Linux paths, such as returning memory.
const Tuned = false
