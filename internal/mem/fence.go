// Package fence orders memory accesses where sync/atomic has no word for it, or
// only a dearer one. Release, Acquire and Full also stop the compiler from moving,
// merging or dropping accesses across them.
package fence
