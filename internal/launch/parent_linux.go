//go:build !pgasportable

package launch

import "syscall"

// dieWithParent reaches even a child that is stopped or does not use goshmem,
// which the parent-death pipe cannot.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
