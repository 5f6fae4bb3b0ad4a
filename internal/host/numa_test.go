package host

import "testing"

func TestCoresOnOneNUMANode(t *testing.T) {
	const dir = "sys/devices/system/node/"
	nodes := files(dir+"node0/cpu0", "", dir+"node0/cpu2", "", dir+"node0/cpulist", "", dir+"node1/cpu1", "", dir+"node1/cpu13", "", dir+"node2/cpulist", "").numaNodes()
	for _, c := range []struct {
		cores []int
		want  bool
	}{{[]int{0, 2}, true}, {[]int{13, 1, 13}, true}, {[]int{0, 1}, false}, {[]int{1, 13, 2}, false}} {
		if got := nodes.onOne(c.cores); got != c.want {
			t.Errorf("cores %v: got %t", c.cores, got)
		}
	}
	if !files().numaNodes().onOne([]int{0, 1}) {
		t.Error("a system without NUMA has several nodes")
	}
}
