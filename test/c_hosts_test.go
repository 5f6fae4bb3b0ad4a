//go:build libshmem

package test

import (
	"os"
	"os/exec"
	"testing"
)

func TestCOnHosts(t *testing.T) {
	t.Parallel()
	slow(t)
	if exec.Command("cc", "-E", "-include", "rdma/fabric.h", "-x", "c", os.DevNull).Run() != nil {
		t.Skip("needs a C compiler and libfabric's headers")
	}
	c := newCluster(t, 2)
	c.run("-n", "4", compile(t, "examples/ring.c", "-O2")).prints("the token made 12 hops")
	c.run("-n", "3", compile(t, "testdata/mistakes.c"), "pe").ends(1, markedLine(t, "mistakes.c", "pe")+": no PE 3")
	c.run("-n", "3", compile(t, "testdata/exits.cpp"), "implicit").prints("destructor 9")
	exitsGlobally(t, func(words ...string) *job { return c.run(append([]string{"-n", "3"}, words...)...) })
	// A stale pointer on a stack could hide a leak. Among so many PEs, two are likely to connect to each other at once.
	c.run("-n", "6", "env", "LSAN_OPTIONS=use_stacks=0:use_registers=0", compile(t, "testdata/streams.c", "-fsanitize=address")).prints("^ok\n$").ends(0, "^$")
	forEachFamily(t, func(t *testing.T, program string) {
		(&cluster{c.Hosts, t}).run("-n", "3", program).prints("^ok\n$")
	})
}
