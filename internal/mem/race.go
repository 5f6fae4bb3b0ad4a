// Package mem tells the race detector of ordering that passes through mapped
// memory, which it does not watch.
//
// All operations share one stand-in word. A word for each object would miss a
// chain that leaves the process through one object and returns through another,
// and so report a race that is none.
package mem
