// Package mem orders memory accesses where sync/atomic has no word for it, or
// only a dearer one. ReleaseFence, AcquireFence and FullFence also stop the compiler from moving,
// merging or dropping accesses across them.
package mem
