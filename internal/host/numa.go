package host

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
)

// numaNodes maps each core to its NUMA node. It is empty if the system has no such thing.
type numaNodes map[int]int

var machineNodes = sync.OnceValue(System.numaNodes)

func (m Memory) numaNodes() numaNodes {
	nodes := numaNodes{}
	links, _ := fs.Glob(m.root, "sys/devices/system/node/node*/cpu[0-9]*") // the pattern is well formed
	for _, link := range links {
		var node, core int
		if _, err := fmt.Sscanf(link, "sys/devices/system/node/node%d/cpu%d", &node, &core); err == nil {
			nodes[core] = node
		}
	}
	return nodes
}

// onOne reports whether some cores are all on one node.
func (n numaNodes) onOne(cores []int) bool {
	return !slices.ContainsFunc(cores, func(core int) bool { return n[core] != n[cores[0]] })
}

// TouchesOneNode reports whether a new page lands on the same NUMA node whichever thread
// of this process touches it first, or if anyProcess, whichever thread of the machine.
func TouchesOneNode(anyProcess bool) bool {
	nodes := machineNodes()
	if nodes.onOne(slices.Collect(maps.Keys(nodes))) {
		return true
	}
	if anyProcess {
		return false
	}
	cores := processCores()
	return len(cores) > 0 && nodes.onOne(cores)
}
