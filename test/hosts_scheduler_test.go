package test

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
)

// Slurm signals a job's steps, which are the agents, and not at one moment. PE 0 ends at once, and PE 1 has state to save.
func TestHostsKeepTheGracePeriodWhenTheirAgentsAreSignalled(t *testing.T) {
	t.Parallel()
	const script = `[ $PGAS_RANK = 0 ] || trap 'echo saving; until [ -e $0 ]; do sleep 0.01; done; echo saved; exit' TERM
		echo ready $PGAS_RANK; while :; do sleep 0.01; done`
	c := newCluster(t, 2)
	j := c.pgasrun("-grace", "1h", "sh", "-c", script, c.Dir()+"/go").start()
	j.awaitText(&j.stdout, "ready 0")
	j.awaitText(&j.stdout, "ready 1")
	c.kill(syscall.SIGTERM, c.named("pgasrun", "host1")...)
	j.awaitText(&j.stdout, "saving")
	time.Sleep(500 * time.Millisecond) // so that the next is no mere repeat
	c.kill(syscall.SIGTERM, c.named("pgasrun", "host2")...)
	time.Sleep(100 * time.Millisecond) // for it to do harm
	testkit.Must(t, os.WriteFile(c.Dir()+"/go", nil, 0o666))
	c.finish(j).ends(143, `^pgas: the job was ended by SIGTERM \(on host1\)\n$`)
	matches(t, j.stdout.String(), "saved\n$")
}

func TestHostsOfASlurmJobKeepTheGracePeriod(t *testing.T) {
	t.Parallel()
	slow(t)
	const script = `if [ $PGAS_RANK = 1 ]; then trap 'sleep 1; echo saved; exit' TERM; scancel --signal=TERM $SLURM_JOB_ID; fi; while :; do sleep 0.01; done`
	c := newSlurm(t, "none")
	c.launcher = []string{c.launcher[1], "PGAS_SSH=", "salloc", "--quiet", "-N2"}
	j := c.launch(pgasrun, "-allocation", "-grace", "1h", "sh", "-c", script).start().waitForAll().ends(143, "ended by SIGTERM")
	matches(t, j.stdout.String(), "^saved\n$")
}
