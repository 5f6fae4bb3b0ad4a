package test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// container returns the words that run a command on a test host as a container engine would: as process 1, under
// a name, as nobody, and in a read-only root. That has the system's libraries, the program as /program, and no shell.
func container(t *testing.T, name, program string, command ...string) []string {
	return append([]string{"unshare", "--pid", "--fork", "--kill-child", "--mount", "--ipc", script(t, `set -e
root=$1; hostname "$2"
mount -t tmpfs -o mode=755 root "$root"; cd "$root"
mkdir dev etc proc sys usr
for dir in /lib* /usr/lib* /etc/alternatives; do
	if [ -L $dir ]; then cp -P $dir .$dir; elif [ -d $dir ]; then mkdir .$dir; mount --bind -o ro $dir .$dir; fi
done
if [ -n "$PGAS_LIBFABRIC" ]; then dir=${PGAS_LIBFABRIC%/*}; mkdir -p ".$dir"; mount --bind -o ro "$dir" ".$dir"; fi
for file in /dev/null /dev/urandom /etc/hosts /etc/nsswitch.conf; do touch .$file; mount --bind $file .$file; done
install -m 755 "$3" program
mount -t proc proc proc; mount -t sysfs -o ro sysfs sys; mount -o remount,ro "$root"
shift 3
exec unshare --root "$root" --setgid 65534 --setuid 65534 "$@"`), t.TempDir(), name, program}, command...)
}

// children returns the IDs of a process's children, zombies too.
func children(t *testing.T, pid int) (pids []int) {
	entries, err := os.ReadDir("/proc")
	testkit.Must(t, err)
	for _, entry := range entries {
		var child int
		status, _ := os.ReadFile("/proc/" + entry.Name() + "/status")
		if _, err := fmt.Sscan(entry.Name(), &child); err == nil && strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
			pids = append(pids, child)
		}
	}
	return pids
}

func TestJoinHostsAsProcessOne(t *testing.T) {
	t.Parallel()
	if !testkit.Tuned {
		t.Skip("only the build for Linux reaps orphans")
	}
	c := newCluster(t, 2)
	all := c.startNodes(container(t, "same", fabricSubject(t), "/program", "-n", "2", "orphans")...).await("left orphans to process 1, with no shell")
	var inits []int
	for _, j := range all {
		inits = append(inits, children(t, j.Process.Pid)...)
		j.eventually("only the PE is left", func() bool { return len(children(t, inits[len(inits)-1])) == 1 })
	}
	testkit.Must(t, syscall.Kill(inits[1], syscall.SIGTERM))
	all.end(143, `^pgas: the job was ended by SIGTERM \(on node 1\)\n$`)
}
