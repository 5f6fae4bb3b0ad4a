//go:build !long

package testkit

// Long reports whether the slow tests run too. As a constant, it also spares the compiler their code.
const Long = false
