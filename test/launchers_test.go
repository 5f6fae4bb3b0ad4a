package test

import (
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

var mpiOptions = map[string][]string{
	"mpiexec.hydra":  {"-iface", "lo"},
	"mpirun.openmpi": {"--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo", "--mca", "odls_base_sigkill_timeout", "0"},
}

// mpi returns the start of a command that runs an MPI launcher.
func mpi(t *testing.T, name string) []string {
	t.Helper()
	return slices.Concat([]string{needs(t, name)}, mpiOptions[name])
}

// loopbackOnly returns the words that run a command in a network namespace of its
// own. Launchers listen on every interface that they find, and there they find lo.
func loopbackOnly(t *testing.T) []string {
	t.Helper()
	words := []string{needs(t, "unshare"), "--net"}
	if os.Geteuid() != 0 {
		words = append(words, "--map-root-user")
	}
	words = append(words, "sh", "-c", `"$0" link set lo up && exec "$@"`, needs(t, "ip"))
	if output, err := exec.Command(words[0], append(words[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("cannot make a network namespace: %v: %s", err, output)
	}
	return slices.Clip(words)
}

func TestMPILaunchers(t *testing.T) {
	t.Parallel()
	long(t)
	unsimulated(t)
	for name := range mpiOptions {
		t.Run(name, func(t *testing.T) {
			launcher := slices.Concat(loopbackOnly(t), mpi(t, name))
			launch := func(n string, args ...string) *job {
				t.Helper()
				return command(t, slices.Concat(launcher, []string{"-n", n, subject}, args)...).start().waitForAll()
			}
			launch("2", "hello").prints("PE 0 of 2: sum 1", "PE 1 of 2: sum 1")
			launch("4", "again").prints(`^(fresh 0 sum 4 .*\n){4}$`)
			launch("2", "child").prints(`^(a job of 1\n){2}$`)
			launch("3", "error").ends(1, "PE 1 failed: out of luck")
			launch("3", "global-exit7").ends(7)
			launch("3", "global-exit0").ends(0)
			launch("3", "barrier-end").ends(1, "mismatched")
			launch("3", "exit0").ends(1, "PE 1 died or exited")
			launch("3", "panic").ends(2, "panic: burst")
			for _, fault := range []string{"exit3", "kill"} { // launchers differ on the status
				if launch("3", fault).status == 0 {
					t.Errorf("%s counts as success", fault)
				}
			}
		})
	}
}

func TestChildWithACopyOfTheEnvironmentIsAJobOfItsOwn(t *testing.T) {
	if !testkit.Tuned {
		t.Skip("needs Linux")
	}
	check := func(j *job) {
		j.waitForAll().ends(0, "^$").prints("a job of 1", "PE 1 of 2: sum 1")
	}
	check(command(t, pgasrun, "-n", "3", subject, "child-of-a-copy").start())
	for _, task := range []*job{srun(t, 900, 0, 2, "child-of-a-copy").start(), srun(t, 900, 1, 2, "child-of-a-copy").start()} {
		check(task)
	}
	for name := range mpiOptions {
		t.Run(name, func(t *testing.T) {
			long(t)
			check(command(t, slices.Concat(loopbackOnly(t), mpi(t, name), []string{"-n", "3", subject, "child-of-a-copy"})...).start())
		})
	}
}

// Open MPI passes on the outer launcher's PMI_FD, but not the socket.
func TestNestedLaunchers(t *testing.T) {
	t.Parallel()
	words := slices.Concat(loopbackOnly(t), mpi(t, "mpiexec.hydra"), []string{"-n", "1"}, mpi(t, "mpirun.openmpi"), []string{"-n", "2", subject, "hello"})
	command(t, words...).start().waitForAll().prints("PE 0 of 2: sum 1", "PE 1 of 2: sum 1")
}

func TestLeftoverVariablesAreNoLaunch(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"4294967290", "4294967291", "4294967292"} { // interactive, batch, extern
		run(t, "SLURM_STEP_ID="+step, "SLURM_STEP_NUM_TASKS=1", "SLURM_STEP_NUM_NODES=1", "SLURM_PROCID=0", subject, "hello").
			prints("PE 2 of 3").ends(0, "^$")
	}
	for _, fd := range []string{"0", "3", "99"} { // no socket, perhaps the Go runtime's, closed
		run(t, "PMI_FD="+fd, "PMI_RANK=0", "PMI_SIZE=1", subject, "hello").prints("PE 2 of 3").ends(0, "^$")
	}
	run(t, "PMI_FD=99", "PMI_RANK=1", "PMI_SIZE=2", subject, "hello").
		prints("PE 2 of 3").ends(0, `^pgas: PMI_FD=99 is no open socket.*\n$`)

	tasks := []*job{srun(t, 0, 0, 2, "hello"), srun(t, 0, 1, 2, "hello")}
	for _, task := range tasks {
		task.Env = append(task.Env, "PMI_FD=99", "PMI_RANK=0", "PMI_SIZE=5")
		task.start()
	}
	for rank, task := range tasks {
		task.finish().prints(fmt.Sprintf("^PE %d of 2: sum 1", rank)).ends(0, "^$")
	}
}

func TestOneTaskStepWarnsThatItOverridesPEs(t *testing.T) {
	t.Parallel()
	srun(t, 0, 0, 1, "hello").start().finish().prints("^PE 0 of 1").ends(0, `^pgas: .*asks for 3 PEs.*srun -n 3.*\n$`)
	srun(t, 0, 0, 1, "-n", "1", "hello").start().finish().prints("^PE 0 of 1").ends(0, "^$")
}

// srun prepares one task with the environment that Slurm documents. Each test is a Slurm job of its own.
func srun(t *testing.T, step, rank, size int, args ...string) *job {
	id := crc32.ChecksumIEEE(fmt.Append(nil, os.Getpid(), t.Name()))
	return command(t, append([]string{
		fmt.Sprint("SLURM_JOB_ID=", id), fmt.Sprint("SLURM_STEP_ID=", step), "SLURM_STEP_NUM_NODES=1",
		fmt.Sprint("SLURM_PROCID=", rank), fmt.Sprint("SLURM_STEP_NUM_TASKS=", size), subject,
	}, args...)...)
}

func TestSlurmStepsSideBySide(t *testing.T) {
	t.Parallel()
	var tasks []*job
	for rank := 2; rank >= 0; rank-- { // PE 0 comes last
		tasks = append(tasks, srun(t, 0, rank, 3, "hello").start(), srun(t, 1, rank, 3, "hello").start())
	}
	for i, task := range tasks {
		task.finish().prints(fmt.Sprintf("^PE %d of 3: sum 3", 2-i/2))
	}
	run(t, "SLURM_PROCID=0", "SLURM_NTASKS=8", subject, "hello").prints("PE 2 of 3") // a batch script is no launcher
}

// Slurm may leave survivors running, so they must end by themselves.
func TestSlurmTasksFailTogether(t *testing.T) {
	t.Parallel()
	for step, c := range []struct {
		subject, report string
		status          int
	}{{"kill", "PE 1 died", 1}, {"exit0", "PE 1 died or exited", 1}, {"panic", "PE 1 panicked", 2}, {"global-exit7", "PE 1 called Exit", 7}, {"again-alone", "PE 1 died or exited", 1}} {
		tasks := []*job{srun(t, step, 0, 3, c.subject).start(), srun(t, step, 1, 3, c.subject).start(), srun(t, step, 2, 3, c.subject).start()}
		tasks[1].finish()
		said := tasks[0].finish().ends(c.status).stderr.String() + tasks[2].finish().ends(c.status).stderr.String() + tasks[1].stderr.String()
		testkit.Equal(t, "reports in "+said, strings.Count(said, "pgas: "+c.report), 1)
	}
}

func TestMissingTaskIsNamed(t *testing.T) {
	t.Parallel()
	first := srun(t, 0, 0, 2, "hello")
	first.Env = append(first.Env, "PGAS_STALL=20ms")
	first.start().awaitText(&first.stderr, "still waiting for PE 1 to call Init")
	srun(t, 0, 1, 2, "hello").start().finish().prints("PE 1 of 2")
	first.finish().prints("PE 0 of 2")
}

func TestNeverNJobsOfOne(t *testing.T) {
	t.Parallel()
	for want, env := range map[string][]string{
		"spans machines.*2 nodes.*--mpi=pmi2": {"SLURM_STEP_NUM_TASKS=4", "SLURM_PROCID=0", "SLURM_STEP_NUM_NODES=2"},
		"spans machines.*2 of.*pgasrun -host": {"OMPI_COMM_WORLD_SIZE=4", "OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_LOCAL_SIZE=2"},
		"PMI on a port":                       {"PMI_PORT=localhost:1"},
		"does not know":                       {"PMIX_RANK=0"},
		"TORCHELASTIC_RUN_ID is set.*pgasrun": {"TORCHELASTIC_RUN_ID=none", "RANK=0", "WORLD_SIZE=4"},
		"PALS_RANKID is set.*pgasrun":         {"PALS_RANKID=0"},
		"speaks only PMIx.*-tags libfabric":   {"PMIX_RANK=0", "PMIX_NAMESPACE=prterun@1"},
		"spans machines.*3 nodes":             {"SLURM_STEP_NUM_TASKS=4", "SLURM_PROCID=0", "SLURM_STEP_NUM_NODES=3", "SLURM_STEP_ID=1", "PMIX_RANK=0", "PMIX_NAMESPACE=slurm.pmix.7.0"},
		`PMI_RANK is ""`:                      {"PMI_FD=9", "PMI_SIZE=2"},
		"PGAS_TICKET":                         {"PGAS_TICKET=x"},
	} {
		run(t, append(env, subject, "hello")...).ends(1, `^pgas: .*`+want+`.*\n$`)
	}
	run(t, "TORCHELASTIC_RUN_ID=none", "WORLD_SIZE=1", subject, "hello").prints("PE 2 of 3").ends(0, "^$")
	run(t, "PALS_RANKID=1", pgasrun, "-n", "2", subject, "hello").prints("PE 1 of 2").ends(0, "^$")
	if testkit.Tuned && !testkit.Simulated() { // whose settings the child would list
		run(t, "PALS_RANKID=1", pgasrun, "-n", "2", subject, "child").prints(`^(a job of 1\n){2}$`).ends(0, "^$")
	}
}
