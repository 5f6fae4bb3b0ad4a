package testkit

import "github.com/goshmem/goshmem/internal/job"

// SharedMemory returns how many bytes of this node's shared file take up memory.
func SharedMemory() int { return job.Current.Area.Memory.Resident() }
