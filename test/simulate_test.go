package test

import (
	"fmt"
	"testing"
)

func TestSimulatedJobsReportAsOne(t *testing.T) {
	t.Parallel()
	simulated := func(args ...string) *job {
		return run(t, append([]string{"PGAS_SIMULATE=", "PGAS_SEED=77", pgasrun, "-simulate", "2"}, args...)...)
	}
	simulated("-n", "5", ring).prints("PE 4 done")

	killed := simulated("-n", "3", subject, "kill").ends(137, "PE 1 was killed by SIGKILL")
	matches(t, killed.stderr.String(), "2 simulated nodes: PGAS_SEED=77 ")

	simulated("-n", "5", subject, "barrier-alloc").ends(1, "mismatched collectives", `PE 1 +Alloc\(`, `PEs 0,2-4 +Barrier`)
	simulated("-n", "3", "-profile", subject, "one-computes").blamesPE1AtTheBarrier(3)
}

func TestSimulatedJobsReportStalls(t *testing.T) {
	t.Parallel()
	j := command(t, "PGAS_SIMULATE=3", "PGAS_STALL=300ms", subject, "-n", "6", "stall")
	release := j.input()
	j.start().awaitMatch(&j.stderr, stallTable(t)...)
	_, _ = fmt.Fprintln(release)
	j.finish().ends(0)
}

func TestBadSimulationSettings(t *testing.T) {
	t.Parallel()
	run(t, "PGAS_SIMULATE=two", subject, "hello").ends(1, `PGAS_SIMULATE="two" is not a number of nodes`)
	run(t, "PGAS_SEED=-1", subject, "hello").ends(1, `PGAS_SEED="-1" is not a seed`)
	run(t, pgasrun, "-simulate", "-2", subject, "hello").ends(2, "not a number of nodes")
}
