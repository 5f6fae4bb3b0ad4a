//go:build long

package testkit

// Long reports whether the slow tests run too. Code under `if Long` is compiled only then.
const Long = true
