//go:build pgastraffic

package observe

// Transfers reports whether puts, gets and atomics are observed too.
const Transfers = true
