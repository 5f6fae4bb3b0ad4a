//go:build !pgasportable

package launch

import (
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/mem"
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

// exitedChild returns the ID of a child that has exited, and leaves it to be waited for. It returns 0 for none.
func exitedChild() int {
	type childInfo struct { // the start of siginfo_t, whose union package unix does not name
		_   [3]int32
		_   [0]uintptr
		pid int32
	}
	var info unix.Siginfo
	_ = unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) // fails if there is no child at all
	return int(mem.Slice[childInfo](mem.Bytes(mem.One(&info)))[0].pid)
}
