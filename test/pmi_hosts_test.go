package test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

var openMPI5 = flag.String("openmpi5", "", "also try the launchers of the Open MPI 5 that is installed under this `prefix`")

// pmiCluster is test hosts with a launcher on the first that speaks PMI or PMIx.
type pmiCluster struct {
	*cluster
	launcher []string
	subject  string
}

// newHydra deals the ranks cyclically.
func newHydra(t *testing.T, hosts int) *pmiCluster {
	c := newCluster(t, hosts)
	return &pmiCluster{c, []string{needs(t, "mpiexec.hydra"), "-launcher", "ssh", "-launcher-exec", c.SSH, "-hosts", strings.Join(c.Names, ",")}, fabricSubject(t)}
}

// newOpenMPI deals the ranks cyclically. Of the environment, only what -x names reaches the other hosts.
func newOpenMPI(t *testing.T, hosts int, mpirun string) *pmiCluster {
	c := newCluster(t, hosts)
	// In /tmp, the daemons of all clusters' host2 would make and remove one directory.
	words := []string{"env", "OMPI_MCA_plm_rsh_agent=" + c.SSH, "PRTE_MCA_plm_ssh_agent=" + c.SSH,
		"OMPI_MCA_orte_tmpdir_base=" + c.Local, "PRTE_MCA_prte_tmpdir_base=" + c.Local, needs(t, mpirun), "--allow-run-as-root",
		"-H", strings.Join(c.Names, ":4,") + ":4", "--map-by", "node", "--bind-to", "none", "-x", "TEST_JOB", "-x", "GORACE"}
	return &pmiCluster{c, words, fabricSubject(t)}
}

// newSlurm starts a Slurm on two hosts, and deals the ranks cyclically.
func newSlurm(t *testing.T, plugin string) *pmiCluster {
	c, subject := newCluster(t, 2), fabricSubject(t)
	needs(t, "srun")
	// The test's own directory has too long a name for Slurm's sockets.
	daemons := command(t, "TMPDIR="+c.Dir(), "../scripts/with-slurm", "-on", c.Dir(), "sh", "-c", `echo "$SLURM_CONF"; exec cat`)
	stop := daemons.input()
	daemons.start().awaitText(&daemons.stdout, "\n")
	t.Cleanup(func() {
		testkit.Must(t, stop.Close())
		daemons.wait()
	})
	conf := "SLURM_CONF=" + strings.TrimSpace(daemons.stdout.String())
	return &pmiCluster{c, []string{"env", conf, "srun", quietSrun, "-N2", "--distribution=cyclic", "--mpi=" + plugin}, subject}
}

func eachPMILauncher(t *testing.T, test func(*testing.T, *pmiCluster)) {
	slow(t)
	t.Run("hydra", func(t *testing.T) { test(t, newHydra(t, 2)) })
	t.Run("slurm", func(t *testing.T) { test(t, newSlurm(t, "pmi2")) })
	eachPMIxLauncher(t, test)
}

func eachPMIxLauncher(t *testing.T, test func(*testing.T, *pmiCluster)) {
	slow(t)
	t.Run("slurm-pmix", func(t *testing.T) { test(t, newSlurm(t, "pmix")) })
	t.Run("openmpi", func(t *testing.T) { test(t, newOpenMPI(t, 2, "mpirun.openmpi")) })
	if *openMPI5 != "" {
		t.Run("openmpi5", func(t *testing.T) { test(t, newOpenMPI(t, 2, *openMPI5+"/bin/mpirun")) })
	}
}

func (c *pmiCluster) isOpenMPI() bool { return slices.Contains(c.launcher, "--allow-run-as-root") }

// launch prepares a job. Leading NAME=value words go into its environment.
func (c *pmiCluster) launch(words ...string) *job {
	c.t.Helper()
	settings := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	launcher := slices.Clone(c.launcher)
	if c.isOpenMPI() {
		for _, setting := range words[:settings] {
			launcher = append(launcher, "-x", setting)
		}
	}
	return command(c.t, slices.Concat(words[:settings], c.Command("host1", "env").Args, launcher, words[settings:])...)
}

func (c *pmiCluster) subjects(pes int, args ...string) *job {
	c.t.Helper()
	return c.launch(append([]string{"-n", fmt.Sprint(pes), c.subject}, args...)...).start().waitForAll()
}

// ranks returns the processes that the launcher has started on a host, by rank.
func (c *pmiCluster) ranks(host string) map[string]int {
	pids := map[string]int{}
	for _, pid := range c.Processes(host) {
		env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		if match := regexp.MustCompile("\x00PMIX?_RANK=(\\d+)").FindSubmatch(env); match != nil {
			pids[string(match[1])] = pid
		}
	}
	return pids
}

func (c *pmiCluster) rank(host string, rank int) int {
	c.t.Helper()
	pid, found := c.ranks(host)[fmt.Sprint(rank)]
	testkit.Equal(c.t, fmt.Sprint(host, " has PE ", rank), found, true)
	return pid
}

func (c *pmiCluster) startBusy(pes int, settings ...string) *job {
	c.t.Helper()
	j := c.launch(append(settings, "-n", fmt.Sprint(pes), c.subject, "busy")...).start()
	j.awaitText(&j.stdout, "running")
	return j
}

// chatter is what launchers say of themselves now and then: Slurm that a job has had to queue, and
// mpirun that a login has started sooner than it expected.
var chatter = regexp.MustCompile(`(?m)^(srun: |salloc: |\S+ plm:\w+: Warning: setpgid).*\n`)

// saysNothing requires success, and no more on standard error than the launcher's chatter.
func (j *job) saysNothing() *job {
	j.t.Helper()
	matches(j.t, chatter.ReplaceAllString(j.ends(0).stderr.String(), ""), "^$")
	return j
}

// failsOnce requires a failure, since launchers differ on the status, and one report.
func (j *job) failsOnce(report string) {
	j.t.Helper()
	if said := j.stderr.String(); j.status == 0 || strings.Count(said, "pgas: ") != 1 {
		j.t.Fatalf("%v: status %d, want a failure and one report; it said:\n%s", j.Args, j.status, said)
	}
	matches(j.t, j.stderr.String(), "pgas: "+report)
}

func TestPMIHostsNeedTheBuildTag(t *testing.T) {
	t.Parallel()
	c := newHydra(t, 2)
	c.launch("-n", "4", subject, "hello").start().waitForAll().failsOnce("the job spans machines.*PE 1 on host2.*-tags libfabric")
}

func TestPMIHostsRunEveryKindOfOperationAndInitAgain(t *testing.T) {
	t.Parallel()
	eachPMILauncher(t, func(_ *testing.T, c *pmiCluster) {
		c.subjects(5, "rounds").prints(`^(all rounds verified\n){5}$`).saysNothing()
		c.subjects(2, "child").prints(`^((a job of 1|PGAS_LIBFABRIC=.*)\n){2,4}$`)
	})
	c := newHydra(t, 3)
	c.launch("-ppn", "2", "-n", "5", c.subject, "rounds").start().waitForAll().prints(`^(all rounds verified\n){5}$`)
	c.run("-n", "5", c.subject, "rounds").prints(`^(all rounds verified\n){5}$`)
}

func TestPMIHostsFailWithOneReport(t *testing.T) {
	t.Parallel()
	check := func(c *pmiCluster, pes int) {
		c.subjects(pes, "error").ends(1).failsOnce("PE 1 failed: out of luck")
		c.subjects(pes, "global-exit7").ends(7).failsOnce("PE 1 called Exit")
		c.subjects(pes, "global-exit0").ends(0)
		c.subjects(pes, "panic").ends(2, "panic: burst").failsOnce("PE 1 panicked")
		c.subjects(pes, "exit0").ends(1).failsOnce("PE 1 died or exited")
		c.subjects(pes, "again-alone").ends(1, "PE 1 died or exited")
		c.subjects(pes, "barrier-reduce").ends(1, `PE 1 +collective.Reduce\[int\]`, `PEs? 0.* Barrier`).failsOnce("PE . found mismatched")
	}
	eachPMILauncher(t, func(_ *testing.T, c *pmiCluster) {
		check(c, 4) // PE 1 leads its host
		c.launch("PGAS_LIBFABRIC=/absent", "-n", "4", c.subject, "hello").start().waitForAll().ends(1).failsOnce("PE . failed: cannot load libfabric")
	})
	t.Run("hydra-in-blocks", func(t *testing.T) {
		c := newHydra(t, 2)
		c.launcher = append(c.launcher, "-ppn", "2") // PE 1 follows PE 0
		check(c, 3)
	})
}

func TestPMIHostsEndWhenAnyPEIsKilled(t *testing.T) {
	t.Parallel()
	check := func(c *pmiCluster, pes int) {
		for rank := range pes {
			j, host := c.startBusy(pes), c.Names[rank%len(c.Names)]
			c.kill(syscall.SIGKILL, c.rank(host, rank))
			j.waitForAll().failsOnce(fmt.Sprintf(`PE %d died or exited before the job was over \(on %s\)`, rank, host))
		}
	}
	eachPMILauncher(t, func(_ *testing.T, c *pmiCluster) { check(c, 3) })
	t.Run("hydra-on-three", func(t *testing.T) { check(newHydra(t, 3), 4) })
}

func TestPMIHostsEndWhenOneIsSilent(t *testing.T) {
	t.Parallel()
	eachPMILauncher(t, func(_ *testing.T, c *pmiCluster) {
		for rank, host := range c.Names {
			j := c.startBusy(2, shortTimeout)
			c.kill(syscall.SIGSTOP, c.rank(host, rank))
			j.waitForAll().failsOnce("lost " + host + ", which has been silent for 3s")
		}

		j := c.startBusy(2, shortTimeout)
		c.Cut("host2")
		j.eventually("no PE remains", func() bool { return len(c.ranks("host1"))+len(c.ranks("host2")) == 0 })
		if c.isOpenMPI() { // it waits for its daemon as long as TCP does, and then prints that side's report too
			j.awaitText(&j.stderr, "pgas: lost host2, which has been silent for 3s")
			c.Mend("host2")
			j.wait().ends(1)
			return
		}
		j.wait().failsOnce("lost host2, which has been silent for 3s")
	})
}

func TestPMIHostsReportOnTheWholeJob(t *testing.T) {
	t.Parallel()
	slow(t)
	t.Run("hydra", func(t *testing.T) { reportsOnTheWholeJob(t, newHydra(t, 3)) })
	eachPMIxLauncher(t, reportsOnTheWholeJob)
}

func reportsOnTheWholeJob(t *testing.T, c *pmiCluster) {
	j := c.launch("-n", "6", c.subject, "-stall", "1s", "stall")
	release := j.input()
	j.start().awaitMatch(&j.stderr, stallTable(t)...)
	_, _ = fmt.Fprintln(release)
	j.waitForAll().ends(0, "stall: every PE")

	for subject, want := range map[string]int{"one-computes": 0, "abort": 1} {
		name := t.TempDir() + "/trace.json"
		c.launch("PGAS_TRACE="+name, "PGAS_TRACE_MIN=0", "PGAS_PROFILE=1", "-n", "4", c.subject, subject).start().waitForAll().ends(want, "pgas: profile")
		traced := map[int]bool{}
		for _, e := range readTrace(t, name).TraceEvents {
			if e.Ph == "X" {
				traced[e.Pid] = true
			}
		}
		testkit.Equal(t, "PEs in the trace of "+subject, len(traced), 4)
	}
}

// The transport's own tests send well-formed frames with another secret.
func TestPMIHostsIgnoreStrangers(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newHydra(t, 3)
	c.launcher[len(c.launcher)-1] = "host1,host2"
	j := c.launch("-n", "6", c.subject, "-stall", "1s", "stall")
	release := j.input()
	j.start().awaitText(&j.stderr, "stall: every PE")

	sockets, err := c.Command("host2", needs(t, "ss"), "-Hltn").Output()
	testkit.Must(t, err)
	ports := regexp.MustCompile(`10\.99\.0\.2:(\d+)`).FindAllSubmatch(sockets, -1)
	if len(ports) < 3 {
		t.Fatalf("three PEs should listen:\n%s", sockets)
	}
	for _, port := range ports {
		for _, noise := range []string{"true", "echo GET / HTTP/1.0", "head -c 100000 /dev/zero", "yes | head -c 100000"} {
			_ = c.Command("host3", "bash", "-c", fmt.Sprintf("%s >/dev/tcp/host2/%s", noise, port[1])).Run() // a reset is as good as any outcome
		}
	}

	_, _ = fmt.Fprintln(release)
	j.waitForAll().ends(0)
}
