package test

import (
	"strings"
	"testing"
)

func TestHostsBoundTheMemoryOfTransfers(t *testing.T) {
	t.Parallel()
	c, program := newCluster(t, 2), fabricSubject(t)
	const few = `allocated \d MiB`
	for _, encrypt := range []string{"PGAS_ENCRYPT=1", "PGAS_ENCRYPT=0"} {
		c.run(encrypt, program, "many-long-puts").ends(0, "^$").prints("PE 0 "+few, "PE 1 "+few)
	}
}

// The simulation has no RMA, so only here do the collectives' puts go that way.
func TestHostsRunLongCollectives(t *testing.T) {
	t.Parallel()
	c, program := newCluster(t, 2), fabricSubject(t)
	for _, encrypt := range []string{"PGAS_ENCRYPT=1", "PGAS_ENCRYPT=0"} {
		c.run(encrypt, "-n", "4", program, "long-collectives").ends(0, "^$")
	}
}

func TestProfileCountsWaitsForTheNetwork(t *testing.T) {
	t.Parallel()
	j := profile(t, "2", "-simulate", "2", subject, "remote-gets").ends(0, `wait for the network +transfers.go:\d+ +3000 `)
	if j.figure(`\n +0 +\S+ ms +(\S+) ms`) < 0.9*j.figure(`wait for the network +\S+ +3000 +(\S+) ms`) {
		t.Errorf("the waits of a loop of gets do not count as waiting:\n%s", &j.stderr)
	}
	if strings.Count(j.stderr.String(), "wait for the network") != 1 {
		t.Errorf("a barrier's wait counts twice:\n%s", &j.stderr)
	}
}
