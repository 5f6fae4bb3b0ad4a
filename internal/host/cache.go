package host

import (
	"io/fs"
	"strconv"
	"strings"
)

// LargestCache returns the size of the first core's last-level cache, or a guess.
func (m Memory) LargestCache() (bytes int) {
	files, _ := fs.Glob(m.root, "sys/devices/system/cpu/cpu0/cache/index*/size") // the pattern is well formed
	for _, file := range files {
		text, _ := fs.ReadFile(m.root, file)
		if kib, err := strconv.Atoi(strings.TrimRight(string(text), "K\n")); err == nil {
			bytes = max(bytes, kib<<10)
		}
	}
	if bytes == 0 {
		return 8 << 20
	}
	return bytes
}
