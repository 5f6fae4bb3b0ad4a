//go:build !linux || pgasportable

package launch

import "syscall"

// dieWithParent does nothing here: the parent-death pipe ends the PEs.
func dieWithParent(*syscall.SysProcAttr) {}
