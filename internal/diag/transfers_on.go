//go:build pgastraffic

package diag

// Transfers reports whether puts, gets and atomics are observed too.
const Transfers = true
