//go:build !linux

package fileio

import "os"

// inheritAttributes copies nothing: each of these systems keeps ACLs in its own way.
func inheritAttributes(_, _ *os.File) error { return nil }
