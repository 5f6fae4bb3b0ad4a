package test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// copyProgram writes a copy of a program. A stale one differs in a string.
func copyProgram(t *testing.T, from, to string, stale bool) string {
	t.Helper()
	testkit.Must(t, build())
	contents, err := os.ReadFile(from)
	testkit.Must(t, err)
	if stale {
		const text = "out of luck"
		testkit.Equal(t, "the program has the string", bytes.Contains(contents, []byte(text)), true)
		contents = bytes.ReplaceAll(contents, []byte(text), []byte("out of date"))
	}
	testkit.Must(t, os.MkdirAll(filepath.Dir(to), 0o777))
	writeProgram(t, to, contents)
	return to
}

// byRank returns a command by which each PE runs its own of some programs.
func byRank(programs ...string) []string {
	return append([]string{"sh", "-c", `shift $PGAS_RANK; exec "$1" hello`, "sh"}, programs...)
}

func TestDifferentBuildsAreRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	like, stale := copyProgram(t, subject, dir+"/like/subject", false), copyProgram(t, subject, dir+"/stale/subject", true)
	renamed := copyProgram(t, subject, dir+"/other", true)
	job := func(setting string, programs ...string) *job {
		return run(t, append([]string{setting, pgasrun, "-n", "4"}, byRank(programs...)...)...)
	}
	const succeeds = "PE 3 of 4: sum 6"

	for _, setting := range []string{"PGAS_MIXED_BUILDS=0", "PGAS_SIMULATE=2"} {
		j := job(setting, subject, like, stale, stale).ends(1,
			`^pgas: PEs run different builds of one program:\n    PEs 0-1 on \S+: .*/subject\n    PEs 2-3 on \S+: .*/stale/subject\n.*PGAS_MIXED_BUILDS=1\n`)
		testkit.Equal(t, "what it computed", j.stdout.String(), "")
	}
	job("PGAS_MIXED_BUILDS=1", subject, like, stale, stale).prints(succeeds)
	job("PGAS_MIXED_BUILDS=", renamed, renamed, subject, stale).ends(1, `PE 2 on .*\n +PE 3 on`)

	digests := func(programs ...string) int {
		return strings.Count(job("SHMEM_DEBUG=1", programs...).prints(succeeds).stderr.String(), "made a digest")
	}
	testkit.Equal(t, "digests of one file", digests(subject, subject, subject, subject), 0)
	testkit.Equal(t, "digests of two programs", digests(subject, renamed, subject, renamed), 0)
	if !testkit.Simulated() {
		testkit.Equal(t, "digests of two copies", digests(subject, subject, like, like), 2)
	}
}

func TestMPILaunchersRefuseDifferentBuilds(t *testing.T) {
	t.Parallel()
	stale := copyProgram(t, subject, t.TempDir()+"/subject", true)
	for _, name := range []string{"mpiexec.hydra", "mpirun.openmpi"} {
		t.Run(name, func(t *testing.T) {
			j := command(t, slices.Concat(loopbackOnly(t), mpi(t, name), []string{"-n", "1", subject, "hello", ":", "-n", "1", stale, "hello"})...).start().waitForAll()
			testkit.Equal(t, "it failed", j.status != 0, true)
			matches(t, j.stderr.String(), `different builds.*\n +PE 0 on .*\n +PE 1 on`)
		})
	}
}

func TestHostsRefuseAStaleBuild(t *testing.T) {
	t.Parallel()
	c, program := newCluster(t, 2), fabricSubject(t)
	for _, host := range c.Names {
		copyProgram(t, program, c.LocalOn(host)+"/like", false)
		copyProgram(t, program, c.LocalOn(host)+"/stale", host == "host2")
	}
	c.run("-n", "3", c.Local+"/like", "hello").prints("PE 2 of 3: sum 3")
	c.run("-n", "3", c.Local+"/stale", "hello").ends(1, `different builds.*, as PE 0 found \(on host1\)\n +PEs 0-1 on host1: .*/stale\n +PE 2 on host2: .*/stale\n`)
	c.run("PGAS_MIXED_BUILDS=1", "-n", "3", c.Local+"/stale", "hello").prints("PE 2 of 3: sum 3")
}
