//go:build !pgastraffic

package profile

// Transfers reports whether puts, gets and atomics are observed too.
const Transfers = false
