//go:build !linux || pgasportable

package launch

import "syscall"

// dieWithParent leaves it to the lifeline.
func dieWithParent(*syscall.SysProcAttr) {}
