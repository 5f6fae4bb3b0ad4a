//go:build libshmem

package test

import "testing"

func TestCOnHostsThroughPMIx(t *testing.T) {
	t.Parallel()
	eachPMIxLauncher(t, func(t *testing.T, c *pmiCluster) {
		c.launch("-n", "4", compile(t, "examples/ring.c", "-O2")).start().waitForAll().prints("the token made 12 hops").saysNothing()
		c.launch("-n", "3", compile(t, "testdata/mistakes.c"), "pe").start().waitForAll().ends(1, "no PE 3 in a job of 3")
	})
}

func TestCOnHostsBesideOpenMPI(t *testing.T) {
	t.Parallel()
	slow(t)
	c, program := newOpenMPI(t, 2, "mpirun.openmpi"), compile(t, "testdata/hybrid.c", "SHMEM_CC="+needs(t, "mpicc.openmpi"))
	c.launch("--mca", "pml", "ob1", "--mca", "btl", "self,tcp", "-n", "4", program).start().waitForAll().prints("^ok\n$")
}
