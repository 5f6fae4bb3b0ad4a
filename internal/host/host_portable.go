//go:build !linux || pgasportable

package host

import (
	"errors"
	"runtime"
)

// Cores lists the cores that the calling thread may run on.
func Cores() []int { return firstCores(runtime.NumCPU()) }

func processCores() []int { return nil }

// Bind confines the calling thread, and the processes it starts, to some cores.
func Bind([]int) error { return errors.New("binding to cores needs Linux") }

// Core returns the core that the calling thread is running on, which is not known here.
func Core() int { return 0 }

// TotalMemory returns the size of memory and swap, here a generous guess.
func TotalMemory() int { return 64 << 30 }

// InterleavesMemory reports whether the calling thread's pages are known to go to NUMA nodes in turn.
func InterleavesMemory() bool { return false }

// Resident returns how many bytes of some whole, mapped pages are known to be in memory.
func Resident([]byte) int { return 0 }

// Mark records a value for this process's descendants, which needs Linux.
func Mark(uint64) {}

// HasMark reports whether value is the last that this process or an ancestor gave to Mark.
func HasMark(uint64) bool { return false }
