package test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// quietSrun keeps srun from saying that it waits, as it must while another test's job has the node.
const quietSrun = "--quiet"

func needsSlurm(t *testing.T) {
	t.Helper()
	if os.Getenv("PRIVATE_SLURM") == "" {
		t.Skip("needs a private cluster: scripts/with-slurm go test ./test -run RealSlurm")
	}
}

// slurm runs a command of Slurm's, which leaves no process behind.
func slurm(t *testing.T, words ...string) *job {
	t.Helper()
	return command(t, words...).start().waitForAll()
}

func TestRealSlurmSteps(t *testing.T) {
	t.Parallel()
	needsSlurm(t)
	for _, plugin := range []string{"none", "pmi2", "pmix"} {
		t.Run(plugin, func(t *testing.T) {
			step := func(tasks string, words ...string) *job {
				t.Helper()
				return slurm(t, append([]string{"srun", quietSrun, "--mpi=" + plugin, "-N1", "-n", tasks}, words...)...)
			}
			step("3", subject, "hello").prints("PE 0 of 3: sum 3", "PE 2 of 3: sum 3")
			step("4", subject, "again").prints(`^(fresh 0 sum 4 .*\n){4}$`)
			step("2", subject, "child").prints(`^(a job of 1\n){2}$`)
			step("3", subject, "error").ends(1, "PE 1 failed: out of luck")
			step("3", subject, "global-exit7").ends(7)
			step("3", subject, "exit0").ends(1, "PE 1 died or exited")
			step("1", subject, "hello").prints("^PE 0 of 1").ends(0, "asks for 3 PEs, but runs as 1")
			step("1", pgasrun, "-n", "2", subject, "hello").prints("PE 1 of 2").saysNothing()
		})
	}
}

func TestRealSlurmRefusesTwoNodes(t *testing.T) {
	t.Parallel()
	needsSlurm(t)
	slurm(t, "srun", "-N2", "-n2", subject, "hello").ends(1, "spans machines.*2 nodes")
}

func TestRealSlurmShellsAreNoLaunch(t *testing.T) {
	t.Parallel()
	needsSlurm(t)
	for _, plugin := range []string{"none", "pmi2", "pmix"} {
		shell := command(t, "SHELL=/bin/sh", "SLURM_MPI_TYPE="+plugin, "salloc", "-N1", "-n2")
		shell.Stdin = strings.NewReader("echo step $SLURM_STEP_ID; " + subject + " hello && srun " + subject + " hello; exit\n")
		shell.start().waitForAll().prints("step 4294967290", "PE 2 of 3: sum 3", "PE 1 of 2: sum 1")
	}

	out := t.TempDir() + "/out"
	slurm(t, "sbatch", "--wait", "-N1", "-n2", "-o", out, "--wrap", subject+" hello").ends(0)
	text, err := os.ReadFile(out)
	testkit.Must(t, err)
	matches(t, string(text), "PE 2 of 3: sum 3")
}

func TestRealSlurmNestedLaunchers(t *testing.T) {
	t.Parallel()
	needsSlurm(t)
	srun := []string{"srun", "-N1", "--overlap", "--mpi=none"}
	for _, pair := range [][2][]string{
		{append(mpi(t, "mpiexec.hydra"), "-launcher", "fork"), srun},
		{mpi(t, "mpirun.openmpi"), srun},
		// Left alone, mpirun would wait for a step of its own, on a node that it takes for remote.
		{{"srun", "--mpi=pmi2"}, append(mpi(t, "mpirun.openmpi"), "--mca", "ras", "^slurm", "--mca", "plm", "isolated")},
	} {
		words := slices.Concat(pair[0], []string{"-n", "1"}, pair[1], []string{"-n", "2", subject, "hello"})
		slurm(t, words...).prints("PE 0 of 2: sum 1", "PE 1 of 2: sum 1")
	}
}
