package host

import (
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
)

type cgroup struct {
	dir string
	v1  bool
}

// cgroups lists the caller's cgroups for a controller with their ancestors, since
// any may hold the limit. In a container only the last, the mount's root, may exist.
func (m Memory) cgroups(controller string) (groups []cgroup) {
	text, _ := fs.ReadFile(m.root, "proc/self/cgroup")
	for line := range strings.Lines(string(text)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, dir, _ := strings.Cut(rest, ":")
		mount, v1 := "sys/fs/cgroup", controllers != ""
		if v1 {
			if !slices.Contains(strings.Split(controllers, ","), controller) {
				continue
			}
			mount = path.Join(mount, controller)
		}
		for dir = path.Join("/", dir); ; dir = path.Dir(dir) {
			groups = append(groups, cgroup{path.Join(mount, dir), v1})
			if dir == "/" {
				break
			}
		}
	}
	return groups
}

// CPUQuota returns how many cores' worth of time the caller's cgroups allow, or +Inf.
func CPUQuota() float64 { return System.cpuQuota() }

func (m Memory) cpuQuota() float64 {
	cores := math.Inf(1)
	for _, group := range m.cgroups("cpu") {
		var quota, period int
		if group.v1 {
			quota, _ = m.field(path.Join(group.dir, "cpu.cfs_quota_us"), "") // -1 for none
			period, _ = m.field(path.Join(group.dir, "cpu.cfs_period_us"), "")
		} else {
			text, _ := fs.ReadFile(m.root, path.Join(group.dir, "cpu.max"))
			_, _ = fmt.Sscan(string(text), &quota, &period) // "max" leaves them 0
		}
		if quota > 0 && period > 0 {
			cores = min(cores, float64(quota)/float64(period))
		}
	}
	return cores
}
