// Package fence orders memory accesses where sync/atomic has no word for it, or
// only a dearer one. Each fence also stops the compiler from moving, merging or
// dropping accesses across it.
package fence
