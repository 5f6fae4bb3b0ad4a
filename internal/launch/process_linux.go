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

// dieWithParent reaches even a child that is stopped or does not use goshmem,
// which the parent-death pipe cannot.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
