// Package mem works on raw memory: views of one pointer-free type as another, which
// spare other packages the use of unsafe, bulk copies, and fences.
//
// The fences give orderings that sync/atomic lacks, or has only at a higher cost.
// ReleaseFence, AcquireFence and FullFence also stop the compiler from moving, merging
// or dropping accesses across them.
package mem
