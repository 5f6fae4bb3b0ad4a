package test

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/testkit"
)

var clusterTests = flag.Bool("cluster", false, "also run the slow tests on several hosts, and fail where one would be skipped")

// cluster is a set of test hosts, for jobs whose coordinator runs outside them.
type cluster struct {
	*testkit.Hosts
	t testing.TB
}

func newCluster(t testing.TB, hosts int) *cluster {
	if !*clusterTests {
		long(t)
	}
	unsimulated(t)
	t.Cleanup(func() {
		if *clusterTests && testkit.Tuned && t.Skipped() {
			t.Error("-cluster allows no test to be skipped")
		}
	})
	return &cluster{testkit.NewHosts(t, hosts), t}
}

// shortTimeout is for tests in which the timeout is to pass. Until then their jobs must be healthy, though a loaded
// machine may pause a process for a second or two. The timeout of the PEs' own connections is then 4 s.
const shortTimeout = "PGAS_HOST_TIMEOUT=3s"

// noTimeouts is for tests in which a job must end by itself. These outlast any test's patience.
var noTimeouts = []string{"PGAS_HOST_TIMEOUT=1h", "PGAS_GRACE=1h"}

// slow marks a test in which many PEs load libfabric, which can take each half a second.
func slow(t *testing.T) {
	if !*clusterTests {
		t.Skip("needs -cluster")
	}
}

// pgasrun prepares a job on all the hosts. Leading NAME=value words go into its environment.
func (c *cluster) pgasrun(words ...string) *job {
	c.t.Helper()
	settings := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	return command(c.t, slices.Concat([]string{"PGAS_SSH=" + c.SSH}, words[:settings],
		[]string{pgasrun, "-host", strings.Join(c.Names, ",")}, words[settings:])...)
}

func (c *cluster) run(words ...string) *job {
	c.t.Helper()
	return c.finish(c.pgasrun(words...).start())
}

// finish also requires that no process or file remains on any host.
func (c *cluster) finish(j *job) *job {
	c.t.Helper()
	return c.awaitEmpty(j.finish())
}

func (c *cluster) awaitEmpty(j *job) *job {
	c.t.Helper()
	j.eventually("the hosts are empty", func() bool {
		copies, _ := filepath.Glob(c.LocalOn("*") + "/pgasrun.*")
		return len(c.Processes()) == 0 && len(copies) == 0
	})
	return j
}

// sshThat returns the setting of a PGAS_SSH that runs some shell code on the host first.
func (c *cluster) sshThat(code string) string {
	return "PGAS_SSH=" + script(c.t, fmt.Sprintf(`exec %s "$1" '%s;' "$2"`, c.SSH, code))
}

// privateTemp returns the setting that has -copy use each host's own directory.
func (c *cluster) privateTemp() string { return c.sshThat("export TMPDIR=" + c.Local) }

func script(t testing.TB, code string) string {
	name := t.TempDir() + "/script"
	writeProgram(t, name, []byte("#!/bin/sh\n"+code+"\n"))
	return name
}

// withFabric returns one of the project's programs, built for several hosts.
func withFabric(t testing.TB, pkg string) string {
	t.Helper()
	program := bin + "/fabric/" + filepath.Base(pkg)
	if prebuilt != "" {
		return program
	}
	if exec.Command("cc", "-E", "-include", "rdma/fabric.h", "-x", "c", os.DevNull).Run() != nil {
		t.Skip("needs a C compiler and libfabric's headers")
	}
	testkit.Must(t, goBuild("libfabric", program, "../"+pkg))
	return program
}

func fabricSubject(t testing.TB) string { return withFabric(t, "test/subject") }

func sortedLines(o *output) []string {
	return slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(o.String()), "\n")))
}

func TestHostsGetTheirPEs(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	where := []string{"sh", "-c", "echo $PGAS_RANK $(hostname)"}
	j := c.run(append([]string{"-n", "3"}, where...)...).ends(0, "^$")
	testkit.Equal(t, "places", sortedLines(&j.stdout), []string{"0 host1", "1 host1", "2 host2"})

	file := t.TempDir() + "/hosts"
	testkit.Must(t, os.WriteFile(file, []byte("\ufeffme@host2\tSlots=2\r\n# spare\r\nhost1\r\n"), 0o666))
	j = run(t, append([]string{"PGAS_SSH=" + c.SSH, pgasrun, "-tag", "-hostfile", file}, where...)...).ends(0, "^$")
	testkit.Equal(t, "places", sortedLines(&j.stdout), []string{"[0] 0 host2", "[1] 1 host2", "[2] 2 host1"})
}

// This needs no test hosts, no ssh and no libfabric.
func TestHostsMayBeOnlyThisOne(t *testing.T) {
	t.Parallel()
	for setting, last := range map[string]string{"PGAS_SIMULATE=": "", "PGAS_SIMULATE=2": `(pgas: the job ran on .*\n)?`} {
		run(t, setting, "PGAS_SSH=", pgasrun, "-host", "localhost:3", "-profile", subject, "hello").prints("PE 2 of 3: sum 3").ends(0, `\n +2 .* ms`)
		run(t, setting, "PGAS_SSH=", pgasrun, "-host", "localhost:3", "-copy", subject, "kill").ends(137, `PE 1 was killed by SIGKILL \(on localhost\)\n`+last+"$")
	}
}

func TestHostsOptionsAreChecked(t *testing.T) {
	t.Parallel()
	file := t.TempDir() + "/hosts"
	testkit.Must(t, os.WriteFile(file, []byte("a\nb slots=many\n"), 0o666))
	for want, words := range map[string][]string{
		`line 2: "many" is not a count`: {"-hostfile", file},
		"no such file":                  {"-hostfile", file + "s"},
		`"-v" is not a host`:            {"-host", "a,-v"},
		`"" is not a host`:              {"-host", ""},
		"add up to 3, too few for 4":    {"-host", "a:2,b", "-n", "4"},
		"cannot run 0 PEs":              {"-host", "a", "-n", "0"},
		"cannot run 4097 PEs":           {"-host", "a:4096,b"},
		"-copy needs":                   {"-copy"},
		"it is not set":                 {"-host", "a", "-x", "NOT_SET"},
		"-debug needs the terminal":     {"-host", "a", "-debug", "env"},
		"for one machine":               {"-host", "a,b", "-simulate", "2"},
	} {
		run(t, slices.Concat([]string{"PGAS_SSH=false", pgasrun}, words, []string{"true"})...).ends(2, `^[^\n]*`+want+`[^\n]*\n$`)
	}
	run(t, "PGAS_SSH=false", "PGAS_HOST_TIMEOUT=0", pgasrun, "-host", "a", "true").ends(1, `^pgas: PGAS_HOST_TIMEOUT="0" .*\n$`)
}

func TestHostsGetTextAsText(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	const odd = "a 'b' \"c\" $d `e` ; * \\ !\n\xff"
	dir := t.TempDir() + "/it's $here"
	testkit.Must(t, os.Mkdir(dir, 0o777))
	testkit.Must(t, build())
	testkit.Must(t, os.Link(pgasrun, dir+"/pgasrun"))

	j := c.pgasrun(c.sshThat("echo Welcome; printf partial"), "FI_A="+odd, "SMA_B=b", "PGAS_C=c", "GOGC=50", "MINE=d", "PRIVATE=e",
		"-x", "MINE", "-x", "NEW=f=g", "-heap", "1m",
		"sh", "-c", `[ $PGAS_RANK = 0 ] || printf '%s|' "$0" "$1" "$PWD" "$FI_A" $SMA_B $PGAS_C $GOGC $MINE $NEW $SHMEM_SYMMETRIC_SIZE $PRIVATE`, odd, "")
	j.Dir, j.Path = dir, dir+"/pgasrun"
	c.finish(j.start()).ends(0, "^$")
	testkit.Equal(t, "what PE 1 got", j.stdout.String(), strings.Join([]string{odd, "", dir, odd, "b|c|50|d|f=g|1m|"}, "|"))
}

// Each job has a new secret, so it can be in nothing that two jobs have in common.
func TestHostsShowNoSecret(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	ticket := regexp.MustCompile(`PGAS_TICKET=((\d{1,10}|true|false) ){7}""`) // ranks, descriptors and inodes
	visible := func() (all []string) {
		j := c.startSleepers()
		c.awaitSleepers(j)
		for _, pid := range c.Processes() {
			for _, file := range []string{"cmdline", "environ"} {
				text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
				testkit.Must(t, err)
				all = append(all, strings.Split(ticket.ReplaceAllString(string(text), ""), "\x00")...)
			}
		}
		c.kill(syscall.SIGTERM, j.Process.Pid)
		c.finish(j)
		slices.Sort(all)
		return all
	}
	testkit.Equal(t, "arguments and variables", visible(), visible())
}

func TestHostsRelayInputAndWholeLines(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	input := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(input)
	j := c.pgasrun("-n", "3", "cat")
	j.Stdin = bytes.NewReader(input)
	c.finish(j.start()).ends(0, "^$")
	testkit.Equal(t, "PE 0 alone echoes its input", j.stdout.String() == string(input), true)

	j = c.pgasrun("sh", "-c", `[ $PGAS_RANK = 1 ] || { printf 'name? '; read name; echo "hi $name" >&2; }`)
	answer := j.input()
	j.start().awaitText(&j.stdout, "name? ")
	_, _ = fmt.Fprintln(answer, "you")
	c.finish(j).ends(0, "^hi you\n$")

	start := time.Now()
	j = c.run("-n", "4", "sh", "-c", `for i in 1 2; do head -c 300000 /dev/zero | tr '\0' $PGAS_RANK; echo; done`).ends(0)
	hasWholeLines(t, &j.stdout, start, 2, 300000)
}

// A reader that takes nothing must hold up neither the heartbeats nor the end of the job.
func TestHostsOutlastAStuckReader(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	r, w, err := os.Pipe()
	testkit.Must(t, err)
	j := c.pgasrun(shortTimeout, "-timeout", "4s", "yes")
	j.Stdout = w
	c.finish(j.start()).ends(124, "timed out after 4s, here:\n +PEs 0-1 +not yet in Init +-\n$")

	testkit.Must(t, r.Close())
	j = c.pgasrun("yes")
	j.Stdout = w
	c.finish(j.start()).ends(141, "^$")
	testkit.Must(t, w.Close())
}

func TestHostsGetACopy(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	// Each host has its own Local, so none sees these.
	testkit.Must(t, build())
	testkit.Must(t, os.Mkdir(c.Local+"/work", 0o777))
	testkit.Must(t, os.Link(pgasrun, c.Local+"/pgasrun"))
	testkit.Must(t, os.Rename(script(t, `echo "$PGAS_RANK $PWD $0 $1"`), c.Local+"/work/pgasrun"))
	j := c.pgasrun(c.privateTemp(), "-copy", "./pgasrun", "word")
	j.Path, j.Dir = c.Local+"/pgasrun", c.Local+"/work"
	c.finish(j.start()).ends(0, "^$").prints(`(?m)^1 / ` + regexp.QuoteMeta(c.Local) + `/pgasrun\.\w+/program/pgasrun word$`)
}

func TestHostsGetSignals(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	j := c.pgasrun("-grace", "1m", "sh", "-c", `trap 'echo saved $PGAS_RANK; kill $!; exit $PGAS_RANK' INT; sleep 3600 & echo ready $PGAS_RANK; wait`).start()
	j.awaitText(&j.stdout, "ready 0")
	j.awaitText(&j.stdout, "ready 1")
	testkit.Must(t, syscall.Kill(-j.Process.Pid, syscall.SIGINT)) // as Ctrl-C does
	c.finish(j).ends(130, "^pgas: the job was ended by SIGINT\n$")
	testkit.Equal(t, "lines", sortedLines(&j.stdout), []string{"ready 0", "ready 1", "saved 0", "saved 1"})

	j = c.pgasrun("-grace", "50ms", "sh", "-c", `trap "" TERM; echo ready $PGAS_RANK; exec sleep 3600`).start()
	j.awaitText(&j.stdout, "ready 0")
	j.awaitText(&j.stdout, "ready 1")
	testkit.Must(t, j.Process.Signal(syscall.SIGTERM))
	c.finish(j).ends(143, "^pgas: PEs still ran 50ms after.*\npgas: the job was ended by SIGTERM\n$")
}

func TestHostsShareTheProgramsGrace(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newCluster(t, 2)
	listen := func(grace string) *job {
		j := c.pgasrun(fabricSubject(t), "-grace", grace, "listen").start()
		j.awaitText(&j.stdout, "ready")
		return j
	}
	send := func(j *job, sig syscall.Signal) {
		c.kill(sig, j.Process.Pid)
		j.awaitMatch(&j.stdout, fmt.Sprint("PE 0 got ", int(sig), "\n"), fmt.Sprint("PE 1 got ", int(sig), "\n"))
	}
	// A host that takes ReplyLimit to answer is shown as last seen. Only that excuses a wrong table.
	showsThemRunning := func(j *job) {
		j.eventually("a table is up to date", func() bool {
			start, before := time.Now(), len(j.stderr.String())
			send(j, syscall.SIGUSR1)
			j.eventually("a table comes", func() bool { return strings.Contains(j.stderr.String()[before:], "the PEs are here") })
			const want = "the PEs are here:\n +PEs 0-1 +running"
			table := j.stderr.String()[before:]
			if time.Since(start) < control.ReplyLimit {
				matches(t, table, want)
			}
			return regexp.MustCompile(want).MatchString(table)
		})
	}
	j := listen("1h")
	send(j, syscall.SIGTERM)
	showsThemRunning(j)
	send(j, syscall.SIGUSR2)
	c.finish(j).ends(143, "running +-\npgas: the job was ended")

	j = listen("200ms")
	showsThemRunning(j)
	c.kill(syscall.SIGTERM, j.Process.Pid)
	c.finish(j).ends(143, "running +-\npgas: PEs still ran 200ms after.*\npgas: the job was ended")
}

// A PE that has exited in the grace period must not count as a lost one.
func TestHostsLetOnePESaveAlone(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newCluster(t, 2)
	j := c.pgasrun(shortTimeout, "-grace", "1m", fabricSubject(t), "slow-checkpoint").start()
	j.awaitText(&j.stdout, "ready")
	testkit.Must(t, j.Process.Signal(syscall.SIGTERM))
	c.finish(j).ends(143, "ended by SIGTERM")
	testkit.Contains(t, j.stdout.String(), "saved")
}

func TestHostsReportStalls(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newCluster(t, 3)
	j := c.pgasrun("-n", "6", fabricSubject(t), "-stall", "1s", "stall")
	release := j.input()
	j.start().awaitMatch(&j.stderr, stallTable(t)...)
	_, _ = fmt.Fprintln(release)
	c.finish(j).ends(0, "stall: every PE")
}

func TestHostsReportMismatches(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	c.run(fabricSubject(t), "barrier-reduce").ends(1, `^pgas: PE . found mismatched collectives.* \(on host.\)\n`,
		`PE 0 +Barrier`+site(t, "barrier"), `PE 1 +collective.Reduce\[int\]\(length 1\)`+site(t, "reduce"))
}

func TestHostsMakeOneProfileAndTrace(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	name := c.Local + "/trace.json"
	c.run("PGAS_TRACE="+name, "PGAS_TRACE_MIN=0", "-profile", fabricSubject(t), "one-computes").blamesPE1AtTheBarrier(2)
	var starts, ends [2]float64
	for _, e := range readTrace(t, name).TraceEvents {
		if e.Name == "Barrier" && e.Ph == "X" {
			starts[e.Pid-1], ends[e.Pid-1] = e.Ts, e.Ts+e.Dur
		}
	}
	const slack = 50000 // as in TestTraceIsOnOneClock
	if late := starts[1]; late < 400000-slack || ends[0] < late-slack {
		t.Fatalf("barriers from %v to %v", starts, ends)
	}
	strays, _ := filepath.Glob(c.LocalOn("*") + "/*")
	testkit.Equal(t, "files on the hosts", strays, nil)
}

func TestHostsRunEveryExample(t *testing.T) {
	t.Parallel()
	slow(t)
	runEveryExample(t, newCluster(t, 8).Hosts)
}

func runEveryExample(t *testing.T, hosts *testkit.Hosts) {
	grid := t.TempDir() + "/grid"
	arguments := map[string]string{
		"bfs": "-vertices 4000", "checkpoint": "-read " + grid, "gups": "-logsize 14", "hashtable": "-keys 2000",
		"join": "../examples/join/testdata/parts.csv ../examples/join/testdata/orders.csv " + grid + ".csv",
		"sort": "-keys 200000", "stencil": "-size 64 -steps 50", "stream": "-count 200", "wordcount": "../README.md",
	}
	if testkit.InGuest() { // where a round trip takes milliseconds
		maps.Copy(arguments, map[string]string{
			"bfs": "-vertices 100", "cache": "-keys 50", "gups": "-logsize 10", "hashtable": "-keys 50",
			"sort": "-keys 50000", "stencil": "-size 32 -steps 10", "stream": "-count 20",
		})
	}
	examples, err := os.ReadDir("../examples")
	testkit.Must(t, err)
	for _, example := range examples {
		name := example.Name()
		t.Run(name, func(t *testing.T) {
			c, want := &cluster{hosts, t}, "verified"
			words := append([]string{withFabric(t, "examples/"+name)}, strings.Fields(arguments[name])...)
			switch name {
			case "checkpoint":
				c.run(words[0], "-write", grid).prints("wrote")
			case "join":
				want = "^$"
			case "ring":
				want = fmt.Sprintf("PE %d done", len(hosts.Names)-1)
			case "wordcount":
				onOneMachine := run(t, words...).prints(`\bthe\b`).stdout.String()
				want = "^" + regexp.QuoteMeta(onOneMachine) + "$"
			}
			c.run(words...).prints(want)
		})
	}
}
