//go:build !linux

package fileio

import "os"

// owningKernel returns "": any file system may be shared.
func owningKernel(*os.File) string { return "" }

// mountScope has nothing to add to the host's name.
func mountScope() string { return "" }
