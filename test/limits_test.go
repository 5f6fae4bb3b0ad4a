package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// withTmpfs runs a script in a mount namespace of its own, with a small tmpfs on dir.
func withTmpfs(t *testing.T, size, dir, script string, args ...string) *job {
	t.Helper()
	unshare := []string{needs(t, "unshare"), "--map-root-user", "--mount"}
	if exec.Command(unshare[0], append(unshare[1:], "mount", "-t", "tmpfs", "none", dir)...).Run() != nil {
		t.Skip("this user may not make a mount namespace")
	}
	return run(t, append(append(unshare, "sh", "-c", `mount -t tmpfs -o size=`+size+` none "$0" && `+script, dir), args...)...)
}

func TestSmallDevShm(t *testing.T) {
	t.Parallel()
	withTmpfs(t, "64m", "/dev/shm", `"$1" -n 2 fill`, subject).prints(`^(filled 134217728\n){2}$`)
}

func TestUlimits(t *testing.T) {
	t.Parallel()
	long(t)
	needsProc(t)
	limited := func(limit string, args ...string) *job {
		return run(t, append([]string{"sh", "-c", "ulimit " + limit + `; exec "$@"`, "sh"}, args...)...)
	}
	limited("-v 4000000", subject, "-n", "4", "fill").prints(`^(filled 67108864\n){4}$`)
	limited("-v 3000000", pgasrun, "-n", "4", "-heap", "1g", subject, "hello").ends(1, "raise `ulimit -v`")
	limited("-f 200000", subject, "-n", "2", "fill").prints("out of symmetric memory.*ulimit", "filled 1048576")
	limited("-f 1", subject, "hello").ends(1, "`ulimit -f` allows")
}

// cgroupLimit is a setting of a controller, as {file, value} in each version of cgroups.
type cgroupLimit struct {
	controller string
	v1, v2     [2]string
}

// inCgroup runs a command in a new cgroup below this process's own.
func inCgroup(t *testing.T, limit cgroupLimit, args ...string) *job {
	t.Helper()
	own, _ := os.ReadFile("/proc/self/cgroup")
	root, setting := "/sys/fs/cgroup/"+limit.controller, limit.v1
	path := regexp.MustCompile(`[:,]` + limit.controller + `(?:,\w+)*:(.*)`).FindSubmatch(own)
	if path == nil {
		root, setting, path = "/sys/fs/cgroup", limit.v2, regexp.MustCompile(`0::(.*)|$`).FindSubmatch(own)
	}
	dir, err := os.MkdirTemp(filepath.Join(root, string(path[1])), "goshmem")
	if err == nil {
		defer func() { _ = os.Remove(dir) }()
		err = os.WriteFile(filepath.Join(dir, setting[0]), []byte(setting[1]), 0)
	}
	if err != nil {
		t.Skipf("needs the right to make a %s cgroup", limit.controller)
	}
	return run(t, append([]string{"sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, dir}, args...)...)
}

func TestCgroupLimit(t *testing.T) {
	t.Parallel()
	if swap, _ := os.ReadFile("/proc/swaps"); strings.Count(string(swap), "\n") > 1 {
		t.Skip("needs a machine with no swap")
	}
	limit := cgroupLimit{"memory", [2]string{"memory.limit_in_bytes", "128M"}, [2]string{"memory.max", "128M"}}
	inCgroup(t, limit, subject, "-n", "2", "fill").prints(`(?s)(out of symmetric memory.*134217728 bytes.*cgroup.*){2}`, "filled 1048576")
	inCgroup(t, limit, subject, "hog").ends(137, "PE 1 was killed by SIGKILL.*OOM killer")
}

func TestCgroupQuota(t *testing.T) {
	half := cgroupLimit{"cpu", [2]string{"cpu.cfs_quota_us", "50000"}, [2]string{"cpu.max", "50000 100000"}}
	inCgroup(t, half, "env", "SHMEM_DEBUG=1", subject, "-n", "2", "hello").ends(0, "PE 1: waits sleep early.* 0.5 cores")
}
