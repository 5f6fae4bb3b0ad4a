//go:build !linux

package fileio

import "os"

// owningKernel returns "": any file system may be shared.
func owningKernel(*os.File) string { return "" }
