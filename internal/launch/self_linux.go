//go:build !pgasportable

package launch

import (
	"os"
	"strings"
)

// self returns the image that this process runs, even if its file has since been
// replaced or removed.
func self() (program, error) {
	name, err := os.ReadFile("/proc/self/comm")
	return program{path: "/proc/self/exe", name: strings.TrimSuffix(string(name), "\n")}, err
}
