// Package host asks the operating system about memory, cores, limits and time.
package host

import (
	"cmp"
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
)

// Unlimited stands for an amount that the system does not limit, or will not tell.
const Unlimited = math.MaxInt

// Memory reads Linux's /proc and /sys. Where they are absent it knows no limits.
type Memory struct{ root fs.FS }

// System reads this machine's files.
var System = Memory{os.DirFS("/")}

// Available returns how many more bytes the caller can fill, and what sets that
// limit, in words for an error message.
func (m Memory) Available() (bytes int, limit string) {
	bytes, limit = Unlimited, "the machine's memory"
	if kib, ok := m.field("proc/meminfo", "MemAvailable:"); ok {
		swap, _ := m.field("proc/meminfo", "SwapFree:")
		bytes = (kib + swap) << 10
	}
	for _, group := range m.cgroups("memory") {
		// Past memory.high the kernel reclaims, and with no swap it all but stops the job.
		limits, usage, statPrefix := []string{"memory.max", "memory.high"}, "memory.current", ""
		if group.v1 {
			limits, usage, statPrefix = []string{"memory.limit_in_bytes"}, "memory.usage_in_bytes", "total_"
		}
		for _, name := range limits {
			allowed, limited := m.field(path.Join(group.dir, name), "")
			if !limited {
				continue
			}
			used, _ := m.field(path.Join(group.dir, usage), "")
			if allowed-used >= bytes {
				continue
			}
			// The kernel drops cached files before it kills.
			active, _ := m.field(path.Join(group.dir, "memory.stat"), statPrefix+"active_file")
			inactive, _ := m.field(path.Join(group.dir, "memory.stat"), statPrefix+"inactive_file")
			if free := max(allowed-used+active+inactive, 0); free < bytes {
				bytes, limit = free, "the cgroup's memory limit"
			}
		}
	}
	return bytes, limit
}

// OOMKills counts the processes that the kernel has killed for want of memory: in the
// caller's cgroup, or if that keeps no count, on the whole machine.
func (m Memory) OOMKills() int {
	for _, group := range m.cgroups("memory") {
		events := "memory.events"
		if group.v1 {
			events = "memory.oom_control"
		}
		if kills, ok := m.field(path.Join(group.dir, events), "oom_kill"); ok {
			return kills
		}
	}
	kills, _ := m.field("proc/vmstat", "oom_kill")
	return kills
}

// Mapped returns the size of the caller's address space, or 0 if it is unknown.
func (m Memory) Mapped() int {
	kib, _ := m.field("proc/self/status", "VmSize:")
	return kib << 10
}

// field returns the number after name in a file; if name is empty, the file's first number.
func (m Memory) field(file, name string) (int, bool) {
	text, _ := fs.ReadFile(m.root, file)
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		if name == "" {
			words = append([]string{""}, words...)
		}
		if len(words) > 1 && words[0] == name {
			n, err := strconv.Atoi(words[1])
			return n, err == nil
		}
	}
	return 0, false
}

// LargestCache returns the size of the first core's last-level cache, or a guess.
func (m Memory) LargestCache() (bytes int) {
	files, _ := fs.Glob(m.root, "sys/devices/system/cpu/cpu0/cache/index*/size") // the pattern is well formed
	for _, file := range files {
		text, _ := fs.ReadFile(m.root, file)
		if kib, err := strconv.Atoi(strings.TrimRight(string(text), "K\n")); err == nil {
			bytes = max(bytes, kib<<10)
		}
	}
	return cmp.Or(bytes, 8<<20)
}
