//go:build libshmem

package test

import "testing"

func TestCJoinsHostsByAddress(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newCluster(t, 2)
	fabricSubject(t) // the library can span hosts if Go programs can
	ring := compile(t, "examples/ring.c", "-O2")
	c.startNodes(pgasrun, "-n", "4", ring).end(0, "^$")[0].prints("the token made 12 hops")
	c.node(0, ring).start().finish().ends(1, "PGAS_JOIN .* start this program with pgasrun")
}
