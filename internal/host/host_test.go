package host

import (
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func files(pairs ...string) Memory {
	root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal: 9000 kB\nMemAvailable: 1000 kB\nSwapFree: 24 kB\n")}}
	for pair := range slices.Chunk(pairs, 2) {
		root[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return Memory{root}
}

func TestAvailable(t *testing.T) {
	for name, c := range map[string]struct {
		memory Memory
		bytes  int
		limit  string
	}{
		"no /proc": {Memory{fstest.MapFS{}}, Unlimited, "machine"},
		"no limit": {files("proc/self/cgroup", "0::/\n", "sys/fs/cgroup/memory.max", "max\n"), 1 << 20, "machine"},
		"version 2, limit on an ancestor": {files("proc/self/cgroup", "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max", "max\n", "sys/fs/cgroup/a/memory.max", "5000\n", "sys/fs/cgroup/a/memory.current", "3000\n",
			"sys/fs/cgroup/a/memory.stat", "anon 1\nactive_file 100\ninactive_file 200\n"), 2300, "cgroup"},
		"memory.high below memory.max": {files("proc/self/cgroup", "0::/a\n", "sys/fs/cgroup/a/memory.max", "9000\n",
			"sys/fs/cgroup/a/memory.high", "5000\n", "sys/fs/cgroup/a/memory.current", "3000\n"), 2000, "cgroup"},
		"memory.high alone": {files("proc/self/cgroup", "0::/a\n", "sys/fs/cgroup/a/memory.max", "max\n",
			"sys/fs/cgroup/a/memory.high", "5000\n", "sys/fs/cgroup/a/memory.current", "1000\n"), 4000, "cgroup"},
		"version 1, in a container": {files("proc/self/cgroup", "3:cpu:/x\n4:memory:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n", "sys/fs/cgroup/memory/memory.usage_in_bytes", "6000\n"), 0, "cgroup"},
	} {
		if bytes, limit := c.memory.Available(); bytes != c.bytes || !strings.Contains(limit, c.limit) {
			t.Errorf("%s: %d bytes, by %s", name, bytes, limit)
		}
	}
}

func TestCPUQuota(t *testing.T) {
	for name, c := range map[string]struct {
		memory Memory
		cores  float64
	}{
		"no limit": {files("proc/self/cgroup", "0::/\n", "sys/fs/cgroup/cpu.max", "max 100000\n"), math.Inf(1)},
		"version 2, least on an ancestor": {files("proc/self/cgroup", "0::/a/b\n",
			"sys/fs/cgroup/a/b/cpu.max", "400000 100000\n", "sys/fs/cgroup/a/cpu.max", "75000 50000\n"), 1.5},
		"version 1, no limit": {files("proc/self/cgroup", "1:cpu:/\n",
			"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n", "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"), math.Inf(1)},
		"version 1, in a container": {files("proc/self/cgroup", "2:cpu,cpuacct:/docker/x\n",
			"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n", "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"), 0.5},
	} {
		if cores := c.memory.cpuQuota(); cores != c.cores {
			t.Errorf("%s: %v cores", name, cores)
		}
	}
}

func TestOOMKillsLeaveOutOtherCgroups(t *testing.T) {
	for want, own := range map[int][]string{
		1: {"0::/a/b\n", "sys/fs/cgroup/a/memory.events", "oom 7\noom_kill 1\n"},
		2: {"4:memory:/a\n", "sys/fs/cgroup/memory/a/memory.oom_control", "oom_kill_disable 0\noom_kill 2\n"},
		9: {"0::/\n"},
	} {
		if got := files(append([]string{"proc/vmstat", "oom_kill 9\n", "proc/self/cgroup"}, own...)...).OOMKills(); got != want {
			t.Errorf("in %q: %d kills, want %d", own[0], got, want)
		}
	}
}

func TestLargestCache(t *testing.T) {
	const dir = "sys/devices/system/cpu/cpu0/cache/"
	if got := files(dir+"index0/size", "32K\n", dir+"index3/size", "32768K\n").LargestCache(); got != 32<<20 {
		t.Errorf("got %d", got)
	}
}

func TestShare(t *testing.T) {
	cores := []int{1, 3, 4, 6, 7}
	if a, b, c := CoreShare(cores, 0, 2), CoreShare(cores, 1, 2), CoreShare(cores, 6, 9); !slices.Equal(slices.Concat(a, b, c), []int{1, 3, 4, 6, 7, 3}) {
		t.Errorf("got %v, %v and %v", a, b, c)
	}
}
