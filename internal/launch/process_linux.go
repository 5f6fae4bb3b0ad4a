//go:build !pgasportable

package launch

import (
	"os"
	"strings"
	"syscall"
)

// self returns the image that this process runs, even if its file has since been
// replaced or removed.
func self() (program, error) {
	name, err := os.ReadFile("/proc/self/comm")
	return program{path: "/proc/self/exe", name: strings.TrimSuffix(string(name), "\n")}, err
}

// DieWithParent has a child signalled when the thread that starts it ends. That reaches even
// one that is stopped or does not use goshmem, which the parent-death pipe cannot.
func DieWithParent(attr *syscall.SysProcAttr, sig syscall.Signal) { attr.Pdeathsig = sig }
