// Package test tries the programs as a user would: built, and run as real jobs.
package test

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/testkit"
)

var bin, pgasrun, subject, ring, checkpoint string

// prebuilt is the directory of the programs, where the tests cannot build them: see scripts/test-verbs.
var prebuilt = os.Getenv("TEST_BIN")

func TestMain(m *testing.M) {
	if bin = prebuilt; bin == "" {
		var err error
		if bin, err = os.MkdirTemp("", "bin"); err != nil {
			log.Fatal(err)
		}
		defer func() { _ = os.RemoveAll(bin) }()
	}
	pgasrun, subject, ring, checkpoint = bin+"/pgasrun", bin+"/subject", bin+"/ring", bin+"/checkpoint"
	m.Run()
}

// once runs each build once, however many tests need it at the same time.
func once(key string, build func() error) error {
	first, _ := builds.LoadOrStore(key, sync.OnceValue(build))
	return first.(func() error)()
}

var builds sync.Map

func buildTags(more string) string {
	if !testkit.Tuned {
		more += ",pgasportable"
	}
	return "-tags=" + more
}

var build = sync.OnceValue(func() error {
	if prebuilt != "" {
		return nil
	}
	// Looking at the sources tells the cache of `go test` that results depend on them.
	for name := range sources {
		_, _ = os.Stat("../" + name)
	}
	return goBuild("", bin+"/", "../cmd/pgasrun", "./subject", "../examples/ring", "../examples/checkpoint")
})

// goBuild builds as the tests were built, with or without the race detector. It leaves
// out the commit's stamp, so that it can reuse what `go test` has compiled, and DWARF, which is slow to link.
func goBuild(tag, target string, packages ...string) error {
	args := append([]string{"build", "-buildvcs=false", "-ldflags=-w", fmt.Sprint("-race=", mem.RaceEnabled), buildTags(tag), "-o", target}, packages...)
	return once(strings.Join(args, " "), func() error {
		if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
}

// writeProgram keeps other tests from forking meanwhile. A child would hold the file
// open for writing, and nobody could run it.
func writeProgram(t testing.TB, name string, contents []byte) {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	testkit.Must(t, os.WriteFile(name, contents, 0o755))
}

// builtBench returns the benchmark program, which takes long to compile and only long tests run.
func builtBench(t *testing.T) string {
	t.Helper()
	testkit.Must(t, goBuild("netrpc", bin+"/", "../bench"))
	return bin + "/bench"
}

// sources yields the project's Go and assembly files, relative to its root.
func sources(yield func(string) bool) {
	_ = fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" && entry.IsDir() { // in a worktree it is a file, and SkipDir would end the walk
			return fs.SkipDir
		}
		if ext := filepath.Ext(name); (ext == ".go" || ext == ".s") && !yield(name) {
			return fs.SkipAll
		}
		return err
	})
}

// patience bounds every wait. It is far longer than anything should take.
var patience = testkit.Slowed(45 * time.Second)

// job is a command, and all the processes that descend from it.
type job struct {
	*exec.Cmd
	t              testing.TB
	mark, temp     string
	stdout, stderr output
	status         int
}

// output can be read while it is written.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// command prepares a job. Leading NAME=value words go into its environment.
func command(t testing.TB, words ...string) *job {
	t.Helper()
	testkit.Must(t, build())
	j := &job{t: t, mark: "TEST_JOB=" + rand.Text(), temp: t.TempDir()}
	env := append(os.Environ(), j.mark, "TMPDIR="+j.temp, "GOMAXPROCS=", "GORACE=atexit_sleep_ms=0")
	for ; strings.Contains(words[0], "="); words = words[1:] {
		env = append(env, words[0])
	}
	j.Cmd = exec.Command(words[0], words[1:]...)
	j.Env, j.Stdout, j.Stderr, j.WaitDelay = env, &j.stdout, &j.stderr, patience
	j.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the terminal of whoever runs the tests
	t.Cleanup(j.killAll)
	return j
}

func run(t *testing.T, words ...string) *job {
	t.Helper()
	return command(t, words...).start().finish()
}

func (j *job) start() *job {
	j.t.Helper()
	testkit.Must(j.t, j.Start())
	return j
}

func (j *job) input() io.WriteCloser {
	pipe, err := j.StdinPipe()
	testkit.Must(j.t, err)
	return pipe
}

// timesOut has try run a job under -timeout, and report whether that came after the job had got as far as
// the test needs. No time is sure to suffice on a busy machine, so it doubles until one has.
func timesOut(t *testing.T, first time.Duration, try func(timeout string) (gotThere bool)) {
	t.Helper()
	for timeout := first; !try(timeout.String()); timeout *= 2 {
		if 3*timeout > patience {
			t.Fatalf("the job did not get far enough in %v", timeout)
		}
	}
}

// wait waits for the command alone.
func (j *job) wait() *job {
	j.t.Helper()
	timer := time.AfterFunc(patience, j.killAll)
	_ = j.Wait() // the status says it all
	if !timer.Stop() {
		j.t.Fatalf("%v hung, having said:\n%s", j.Args, &j.stderr)
	}
	if said := j.stderr.String(); strings.Contains(said, "WARNING: DATA RACE") { // the status may be a failure anyway
		j.t.Fatalf("%v has a race:\n%s", j.Args, said)
	}
	j.status = j.ProcessState.ExitCode()
	return j
}

// waitForAll also requires that no process remains.
func (j *job) waitForAll() *job {
	j.t.Helper()
	j.wait().eventually("no process remains", func() bool { return len(j.processes()) == 0 })
	return j
}

// finish also requires that no file remains.
func (j *job) finish() *job {
	j.t.Helper()
	j.waitForAll()
	if left, _ := os.ReadDir(j.temp); len(left) > 0 {
		j.t.Fatalf("%v left %v behind", j.Args, left)
	}
	return j
}

// finishKilled is finish for a job that was killed at any moment. On the portable path,
// that may be between making the shared file and removing its name.
func (j *job) finishKilled() *job {
	j.t.Helper()
	if !testkit.Tuned {
		return j.waitForAll()
	}
	return j.finish()
}

func (j *job) eventually(what string, holds func() bool) {
	j.t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond + time.Since(start)/32) { // a look can be costly
		if time.Since(start) > patience {
			j.t.Fatalf("%v: waited in vain until %s; it said:\n%s%s", j.Args, what, &j.stdout, &j.stderr)
		}
	}
}

func (j *job) awaitText(from *output, text string) {
	j.t.Helper()
	j.eventually("it says "+text, func() bool { return strings.Contains(from.String(), text) })
}

// awaitMatch waits until all the patterns match.
func (j *job) awaitMatch(from *output, patterns ...string) {
	j.t.Helper()
	for _, pattern := range patterns {
		expression := regexp.MustCompile(pattern)
		j.eventually("it says "+pattern, func() bool { return expression.MatchString(from.String()) })
	}
}

// processes finds the job's live processes by the mark in their environment, and any
// further texts. It finds none where there is no /proc.
func (j *job) processes(having ...string) (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		env, _ := os.ReadFile(file)
		lacks := func(text string) bool { return !bytes.Contains(env, []byte(text)) }
		if !lacks(j.mark) && !slices.ContainsFunc(having, lacks) {
			pid, _ := strconv.Atoi(strings.Split(file, "/")[2])
			pids = append(pids, pid)
		}
	}
	return pids
}

func (j *job) killAll() {
	for _, pid := range j.processes() {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	if j.Process != nil {
		_ = j.Process.Kill()
	}
}

// ends requires a status, and patterns that standard error matches.
func (j *job) ends(status int, patterns ...string) *job {
	j.t.Helper()
	if j.status != status {
		j.t.Fatalf("%v: status %d, want %d; it said:\n%s", j.Args, j.status, status, &j.stderr)
	}
	said := j.stderr.String()
	if testkit.Simulated() {
		said = seedLine.ReplaceAllString(said, "")
	}
	matches(j.t, said, patterns...)
	return j
}

// long marks a test that compiles programs of its own, runs many jobs or waits for seconds.
func long(t testing.TB) {
	if !testkit.Long {
		t.Skip("needs -tags long")
	}
}

// unsimulated marks a test that PGAS_SIMULATE does not suit: one that has real hosts, times
// something, or looks at a PE's environment. A simulated run skips it, and so does not repeat it.
func unsimulated(t testing.TB) {
	if os.Getenv(config.SimulateVar) != "" {
		t.Skip("not under " + config.SimulateVar)
	}
}

// modeless marks a long test whose outcome no mode could change.
func modeless(t *testing.T) {
	long(t)
	testkit.Modeless(t)
}

// unraced marks a long test that is too slow under the race detector, and runs no code that others do not run under it.
func unraced(t *testing.T) {
	long(t)
	if mem.RaceEnabled {
		t.Skip("not under the race detector")
	}
}

// seedLine follows the report of any failure when PGAS_SIMULATE applies to all tests.
var seedLine = regexp.MustCompile(`(?m)^pgas: the job ran on \d+ simulated nodes.*\n`)

// prints requires success, and patterns that standard output matches.
func (j *job) prints(patterns ...string) *job {
	j.t.Helper()
	matches(j.t, j.ends(0).stdout.String(), patterns...)
	return j
}

func matches(t testing.TB, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Fatalf("no %s in:\n%.3000s", pattern, text)
		}
	}
}

// site returns a pattern for the line of subject/blocking.go that is marked with a name.
func site(t *testing.T, name string) string {
	text, err := os.ReadFile("subject/blocking.go")
	testkit.Must(t, err)
	for lines, n := bufio.NewScanner(bytes.NewReader(text)), 1; lines.Scan(); n++ {
		if strings.HasSuffix(lines.Text(), "// site: "+name) {
			return fmt.Sprintf(` +blocking\.go:%d\n`, n)
		}
	}
	t.Fatal("no site ", name)
	return ""
}

func needs(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("%s is not installed", program)
	}
	return path
}

func needsProc(t *testing.T) {
	t.Helper()
	if _, err := os.Stat("/proc/self/environ"); err != nil {
		t.Skip("needs Linux's /proc")
	}
}
